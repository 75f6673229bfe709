//! Decides, for each address, whether a request goes through a proxy, and through which.

use std::pin::Pin;
use std::time::Duration;

use ape_format::{Error, Result};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::Url;

const RESOLVE_TIMEOUT: Duration = Duration::from_secs(30);
const PROXY_SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

/// Asks the host about an address. The answer is a proxy auto-config result, or `None` if the host refused.
pub type ResolveProxy = Box<dyn Fn(String) -> Pin<Box<dyn Future<Output = Option<String>> + Send>> + Send + Sync>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Route {
    /// Plain HTTP, which is allowed only to this machine. A proxy would see its credentials unencrypted.
    Local,
    Direct,
    /// By the environment's variables and the system's settings.
    System,
    Through(Url),
}

#[derive(Default)]
pub struct Proxies {
    fixed: Option<Url>,
    /// Intercepts every address except those that are reached directly.
    unless_bypassed: Option<Matcher>,
    /// The matcher's `*` covers names, but not IP addresses.
    bypasses_all: bool,
    resolve: Option<ResolveProxy>,
}

impl Proxies {
    pub fn new(fixed: Option<&str>, no_proxy: &[String], resolve: Option<ResolveProxy>) -> Result<Self> {
        let bypassed: Vec<&str> = no_proxy.iter().map(|host| host.strip_prefix("*.").unwrap_or(host)).collect();
        // Only the matcher's yes or no is used, so nothing ever connects to this name.
        let unless_bypassed = Matcher::builder().all("http://proxy.invalid").no(bypassed.join(",")).build();
        Ok(Self {
            fixed: fixed.map(parse_fixed).transpose()?,
            unless_bypassed: Some(unless_bypassed),
            bypasses_all: bypassed.contains(&"*"),
            resolve,
        })
    }

    /// The routes to try, in order. The error is a clause.
    pub(crate) async fn routes_to(&self, url: &Url) -> Result<Vec<Route>, String> {
        if url.scheme() == "http" {
            return Ok(vec![Route::Local]);
        }
        // A path or a query may hold a secret, so only the origin is ever matched or shown to the host.
        let origin = format!("{}/", url.origin().ascii_serialization());
        if let Some((matcher, uri)) = self.unless_bypassed.as_ref().zip(origin.parse().ok())
            && (self.bypasses_all || matcher.intercept(&uri).is_none())
        {
            return Ok(vec![Route::Direct]);
        }
        match (&self.fixed, &self.resolve) {
            (Some(proxy), _) => Ok(vec![Route::Through(proxy.clone())]),
            (None, Some(resolve)) => match tokio::time::timeout(RESOLVE_TIMEOUT, resolve(origin)).await {
                Ok(Some(answer)) => parse_answer(&answer),
                Ok(None) => Err("`handlers.resolveProxy` failed, or did not return a string".to_owned()),
                Err(_) => Err(format!("`handlers.resolveProxy` gave no answer within {RESOLVE_TIMEOUT:?}")),
            },
            (None, None) => Ok(vec![Route::System]),
        }
    }

    pub(crate) fn note(&self) -> &'static str {
        match (&self.fixed, &self.resolve) {
            (Some(_), _) => " A proxy is set in `network.proxy`.",
            (None, Some(_)) => " The app chooses a proxy in `handlers.resolveProxy`.",
            (None, None) => "",
        }
    }
}

fn parse_fixed(address: &str) -> Result<Url> {
    let url = Url::parse(address).ok().filter(|url| PROXY_SCHEMES.contains(&url.scheme()) && url.has_host());
    // The address may hold a password, so the error leaves it out.
    url.ok_or_else(|| {
        let expected = "expected an address such as http://proxy.example:8080 or socks5h://proxy.example:1080";
        Error::invalid_request("network.proxy", expected)
    })
}

/// Reads a list such as `PROXY a.example:8080; SOCKS5 b.example:1080; DIRECT`.
fn parse_answer(answer: &str) -> Result<Vec<Route>, String> {
    let routes: Vec<_> = answer.split(';').filter_map(parse_route).collect();
    if routes.is_empty() {
        return Err("`handlers.resolveProxy` named no usable route, such as `DIRECT` or `PROXY host:port`".to_owned());
    }
    Ok(routes)
}

fn parse_route(text: &str) -> Option<Route> {
    let mut words = text.split_whitespace();
    // As in Chromium, `SOCKS` is version 4, and a version 5 proxy looks the name up itself.
    let scheme = match words.next()?.to_ascii_uppercase().as_str() {
        "DIRECT" => return Some(Route::Direct),
        "PROXY" | "HTTP" => "http",
        "HTTPS" => "https",
        "SOCKS" | "SOCKS4" => "socks4",
        "SOCKS5" => "socks5h",
        _ => return None,
    };
    Url::parse(&format!("{scheme}://{}", words.next()?)).ok().map(Route::Through)
}
