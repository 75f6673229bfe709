//! Helpers for background work.

mod offload;

pub use offload::offload;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// A background task that can be cancelled, and that any number of callers can wait for.
#[derive(Clone)]
pub struct Task {
    cancel: CancellationToken,
    ended: CancellationToken,
}

impl Task {
    /// `work` must end soon after `cancel` is cancelled.
    pub fn spawn(cancel: CancellationToken, work: impl Future<Output = ()> + Send + 'static) -> Self {
        let ended = CancellationToken::new();
        let signal_end = ended.clone().drop_guard();
        tokio::spawn(async move {
            work.await;
            drop(signal_end);
        });
        Self { cancel, ended }
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }
}

pub async fn wait_for(task: Option<Task>) {
    if let Some(task) = task {
        task.ended().await;
    }
}

/// One of the uses that a count stands for.
pub struct Use(watch::Sender<usize>);

impl Use {
    /// Adds one to `count` until it is dropped.
    pub fn of(count: &watch::Sender<usize>) -> Self {
        count.send_modify(|count| *count += 1);
        Self(count.clone())
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
