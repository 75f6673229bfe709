use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use ape_engine::{Call, Consent, Events, Handle, Handlers};
use napi::bindgen_prelude::{Function, Object};
use napi::{Env, Error, Result};
use napi_derive::napi;

use crate::promise::{promise, weak_callback};

/// How long a JavaScript environment that is ending waits for an engine that was never closed.
const EXIT_WAIT: Duration = Duration::from_secs(5);

struct Open {
    handle: Handle,
    events: Arc<Events>,
    handlers: Arc<Handlers>,
}

thread_local! {
    /// The engines of this thread's environment. `None` until its cleanup hook is in place.
    static ENGINES: RefCell<Option<Vec<Weak<Open>>>> = const { RefCell::new(None) };
}

/// Without this, a terminated worker's engine would keep its lock and its servers.
fn close_with_environment(env: &Env, engine: &Rc<Open>) -> Result<()> {
    if ENGINES.with_borrow(Option::is_none) {
        env.add_env_cleanup_hook((), |()| {
            let engines: Vec<_> = ENGINES.take().unwrap_or_default().iter().filter_map(Weak::upgrade).collect();
            for engine in &engines {
                engine.events.disconnect();
                engine.handlers.disconnect();
                engine.handle.close(None);
            }
            engines.iter().for_each(|engine| engine.handle.wait_until_closed(EXIT_WAIT));
        })?;
    }
    ENGINES.with_borrow_mut(|engines| {
        let engines = engines.get_or_insert_default();
        engines.retain(|other| other.strong_count() > 0);
        engines.push(Rc::downgrade(engine));
    });
    Ok(())
}

#[napi]
pub struct NativeEngine {
    events: Arc<Events>,
    handlers: Arc<Handlers>,
    open: Option<Rc<Open>>,
}

#[napi]
impl NativeEngine {
    #[napi(constructor, catch_unwind)]
    pub fn new(on_events: Function<String, ()>, on_question: Function<String, ()>) -> Result<Self> {
        let wake = weak_callback(&on_events)?;
        Ok(Self {
            events: Arc::new(Events::new(move || wake(String::new()))),
            handlers: Arc::new(Handlers::new(weak_callback(&on_question)?)),
            open: None,
        })
    }

    #[napi(catch_unwind)]
    pub fn open<'env>(&mut self, env: &'env Env, settings: String, secret_key: Option<&[u8]>) -> Result<Object<'env>> {
        let key = secret_key
            .map(<[u8; 32]>::try_from)
            .transpose()
            .map_err(|_| Error::from_reason("the key must have 32 bytes"))?;
        let (opened, promise) = promise(env)?;
        let open = Rc::new(Open {
            handle: Handle::open(settings, key, self.events.clone(), self.handlers.clone(), opened),
            handlers: self.handlers.clone(),
            events: self.events.clone(),
        });
        close_with_environment(env, self.open.insert(open))?;
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn invoke<'env>(
        &self,
        env: &'env Env,
        call_id: i64,
        channel: String,
        request: String,
        confirmed: Option<String>,
    ) -> Result<Object<'env>> {
        let consent = match confirmed {
            None => Consent::Host,
            Some(fingerprint) if fingerprint.is_empty() => Consent::Page { confirmed: None },
            confirmed => Consent::Page { confirmed },
        };
        let (reply, promise) = promise(env)?;
        if let Some(open) = &self.open {
            open.handle.invoke(Call { id: call_id, channel, request, consent }, reply);
        }
        Ok(promise)
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self, call_id: i64) {
        if let Some(open) = &self.open {
            open.handle.cancel(call_id);
        }
    }

    #[napi(catch_unwind)]
    pub fn answer(&self, question_id: u32, answer: Option<String>) {
        self.handlers.answer(question_id, answer);
    }

    #[napi(catch_unwind)]
    pub fn take_events(&self) -> Option<String> {
        let events = self.events.take();
        if events.is_empty() { None } else { serde_json::to_string(&events).ok() }
    }

    #[napi(catch_unwind)]
    pub fn close<'env>(&self, env: &'env Env) -> Result<Object<'env>> {
        let (reply, promise) = promise(env)?;
        if let Some(open) = &self.open {
            open.handle.close(Some(reply));
        }
        Ok(promise)
    }
}
