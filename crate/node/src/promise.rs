use ape_engine::Reply;
use napi::bindgen_prelude::{Function, Object};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Env, Result, Status};

/// A promise that never rejects: errors are data in the reply. It keeps Node alive while it is pending.
pub fn promise(env: &Env) -> Result<(Reply, Object<'_>)> {
    let (deferred, promise) = env.create_deferred()?;
    Ok((Reply::new(move |envelope| deferred.resolve(move |_| Ok(envelope))), promise))
}

/// Calls `callback` from any thread, without waiting and without keeping Node alive.
pub fn weak_callback(callback: &Function<String, ()>) -> Result<impl Fn(String) + Send + Sync + use<>> {
    let function: ThreadsafeFunction<String, (), String, Status, false, true> =
        callback.build_threadsafe_function().weak::<true>().build()?;
    Ok(move |text| {
        function.call(text, ThreadsafeFunctionCallMode::NonBlocking);
    })
}
