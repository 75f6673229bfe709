use ape_author::Context;
use ape_engine::{guarded, run_on_thread};
use ape_format::Error;
use napi::bindgen_prelude::{Function, Object};
use napi::{Env, Result};
use napi_derive::napi;
use tokio_util::sync::CancellationToken;

use crate::promise::{promise, weak_callback};

/// One command of the author's tool.
#[napi]
pub struct NativeAuthor {
    cancel: CancellationToken,
    context: Context,
}

#[napi]
impl NativeAuthor {
    #[napi(constructor, catch_unwind)]
    pub fn new(on_notice: Function<String, ()>) -> Result<Self> {
        let cancel = CancellationToken::new();
        Ok(Self { context: Context::new(cancel.clone(), weak_callback(&on_notice)?), cancel })
    }

    #[napi(catch_unwind)]
    pub fn invoke<'env>(&self, env: &'env Env, command: String, request: String) -> Result<Object<'env>> {
        self.start(env, async move |context| ape_author::invoke(&command, &request, context).await)
    }

    #[napi(catch_unwind)]
    pub fn main<'env>(&self, env: &'env Env, arguments: Vec<String>, color: bool) -> Result<Object<'env>> {
        self.start(env, async move |context| {
            serde_json::to_string(&ape_author::main(arguments, color, context).await).map_err(Error::internal)
        })
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.cancel.cancel();
    }
}

impl NativeAuthor {
    fn start<'env>(
        &self,
        env: &'env Env,
        work: impl AsyncFnOnce(Context) -> ape_format::Result<String> + Send + 'static,
    ) -> Result<Object<'env>> {
        let ((reply, promise), context) = (promise(env)?, self.context.clone());
        run_on_thread(reply, move |reply| async move { Some((reply, guarded(work(context)).await)) });
        Ok(promise)
    }
}
