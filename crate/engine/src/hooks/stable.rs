//! The one rule for plugins that change while their hooks run: a reply reflects every hook that applies at the moment
//! when it is given.

use ape_format::{Error, Result};

use super::call::HookCall;
use crate::resolver::{Allowed, Resolver};

/// Has `judge` run the hooks of the plugins that apply. If those are no longer the same when it has finished, it is
/// asked again. A hook that has already answered need not run again, since `live` and `journal` keep its answer.
///
/// The caller must reply without waiting for anything further. It fails if the call is aborted or its session is
/// cleared, so that neither passes for hooks with no objection.
pub async fn until_stable<T, Judging: Future<Output = Result<T>>>(
    resolver: &Resolver,
    call: &HookCall,
    judge: impl Fn(Vec<Allowed>) -> Judging,
) -> Result<(Vec<Allowed>, T)> {
    let mut plugins = plugins_of(resolver, call).await?;
    loop {
        let judged = judge(plugins.clone()).await?;
        let now = plugins_of(resolver, call).await?;
        if plugins.len() == now.len() && plugins.iter().zip(&now).all(|(before, now)| is_unchanged(before, now)) {
            return Ok((now, judged));
        }
        plugins = now;
    }
}

pub async fn plugins_of(resolver: &Resolver, call: &HookCall) -> Result<Vec<Allowed>> {
    let plugins = call.unless_stopped(resolver.with_hooks(&call.scope)).await;
    plugins.filter(|_| !call.is_stopped()).ok_or_else(Error::cancelled)
}

/// A plugin that was stopped and started again has changed, because that may have killed one of its hooks. One that a
/// fault has stopped has not, because its hooks could do no better in another round, and are reported as failed.
fn is_unchanged(before: &Allowed, now: &Allowed) -> bool {
    let has_same_hooks = before.hooks().map(|hook| &hook.id).eq(now.hooks().map(|hook| &hook.id));
    now.runs_hooks_like(before) && has_same_hooks && (!before.is_withdrawn() || before.fault().is_some())
}
