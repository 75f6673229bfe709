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
