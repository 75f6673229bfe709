//! Implements gix's HTTP layer with the engine's own client. The layer that gix provides ignores CA and
//! proxy settings, does not limit the size of a download, and cannot be cancelled while a server stalls.

use std::io::{self, BufRead, Cursor, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use ape_format::text::size;
use ape_format::{Error, ErrorCode};
use ape_net::HttpClient;
use bytes::{Buf, Bytes};
use gix::protocol::transport::client::blocking_io::http::{GetResponse, Http, PostBodyDataKind, PostResponse};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::{Job, Phase};

/// The client, limits and state that all the requests of one inspection share.
pub struct Connection {
    client: HttpClient,
    runtime: Handle,
    cancel: CancellationToken,
    progress: Arc<dyn Fn(Phase, u64, Option<u64>) + Send + Sync>,
    stall: Duration,
    max_bytes: u64,
    proxy_note: &'static str,
    state: Mutex<State>,
}

struct State {
    /// Where the repository is, after redirects.
    url: String,
    received: u64,
    /// The first failure is kept here, because its code and details are lost once gix has wrapped it.
    failure: Option<Error>,
}

impl Connection {
    pub fn new(url: &str, job: &Job) -> ape_format::Result<Arc<Self>> {
        let runtime = Handle::current();
        Ok(Arc::new(Self {
            client: runtime.block_on(job.network.git_client())?,
            runtime,
            cancel: job.cancel.clone(),
            progress: job.progress.clone(),
            stall: Duration::from_millis(job.limits.stall_ms),
            max_bytes: job.limits.archive_bytes,
            proxy_note: job.network.proxy_note(),
            state: Mutex::new(State { url: url.to_owned(), received: 0, failure: None }),
        }))
    }

    pub fn url(&self) -> String {
        self.state.lock().url.clone()
    }

    pub fn fail(&self, error: Error) -> io::Error {
        let url = self.url();
        self.state.lock().failure.get_or_insert(error.with("url", url));
        io::Error::other("the transfer was stopped")
    }

    /// Returns the error for a failed step: the one that `fail` recorded, or else a new one that quotes `cause`.
    pub fn explain(&self, cause: &str) -> Error {
        let failure = self.state.lock().failure.take();
        failure.unwrap_or_else(|| self.unavailable(cause).with("url", self.url()))
    }

    fn unavailable(&self, cause: &str) -> Error {
        let message = format!(
            "{} could not be fetched: {cause}. Check the address and the connection.{}",
            self.url(),
            self.proxy_note
        );
        Error::new(ErrorCode::SourceUnavailable, message)
    }

    fn wait<T>(&self, step: impl Future<Output = Result<T, String>>) -> io::Result<T> {
        let outcome = self
            .runtime
            .block_on(self.cancel.run_until_cancelled(async { tokio::time::timeout(self.stall, step).await }));
        let error = match outcome {
            Some(Ok(Ok(value))) => return Ok(value),
            Some(Ok(Err(cause))) => self.unavailable(&cause),
            Some(Err(_)) => Error::new(
                ErrorCode::Timeout,
                format!("{} sent nothing for {:?}. Try again, or raise `limits.stallMs`.", self.url(), self.stall),
            ),
            None => Error::cancelled(),
        };
        Err(self.fail(error))
    }

    fn send(&self, request: RequestBuilder) -> io::Result<Response> {
        let response = self.wait(self.client.send(request))?;
        let is_page =
            response.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
        let sign_in_required = || {
            let message = format!(
                "{} asks for a sign-in. It may be private or may not exist; only public repositories are supported.",
                self.url()
            );
            Error::new(ErrorCode::AuthRequired, message)
        };
        let error = match response.status() {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => sign_in_required(),
            StatusCode::NOT_FOUND => self.unavailable("there is no such repository, or it is private (HTTP 404)"),
            status if !status.is_success() => self.unavailable(&format!("the server answered HTTP {status}")),
            // A web page outside the Git protocol most likely means that the server redirected to its sign-in form.
            _ if is_page && !response.url().path().ends_with("/info/refs") => sign_in_required(),
            _ => return Ok(response),
        };
        Err(self.fail(error))
    }

    fn count_received(&self, bytes: usize) -> io::Result<()> {
        let received = {
            let mut state = self.state.lock();
            state.received += bytes as u64;
            state.received
        };
        if received > self.max_bytes {
            let problem = format!("The download from {} is larger than {}", self.url(), size(self.max_bytes));
            return Err(self.fail(Error::limit_exceeded(problem, "archiveBytes", self.max_bytes)));
        }
        (self.progress)(Phase::Downloading, received, None);
        Ok(())
    }
}

/// One request and its response. The request is not sent until the response is first read, because gix has
/// only then finished writing the request's body.
struct Exchange {
    connection: Arc<Connection>,
    request: Option<RequestBuilder>,
    body: Vec<u8>,
    response: Option<Response>,
}

impl Exchange {
    fn response(&mut self) -> io::Result<&mut Response> {
        if let Some(request) = self.request.take() {
            let is_discovery = self.body.is_empty();
            let request = if is_discovery { request } else { request.body(std::mem::take(&mut self.body)) };
            let response = self.connection.send(request)?;
            if is_discovery && let Some((base, _)) = response.url().as_str().rsplit_once("/info/refs") {
                self.connection.state.lock().url = base.to_owned();
            }
            self.response = Some(response);
        }
        self.response.as_mut().ok_or_else(|| io::Error::other("the request failed"))
    }
}

pub struct PostBody(Arc<Mutex<Exchange>>);

impl Write for PostBody {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().body.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Part {
    Headers,
    Body,
    Done,
}

pub struct ResponseReader {
    exchange: Arc<Mutex<Exchange>>,
    part: Part,
    chunk: Bytes,
}

impl BufRead for ResponseReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.chunk.is_empty() && !matches!(self.part, Part::Done) {
            let mut exchange = self.exchange.lock();
            let connection = exchange.connection.clone();
            let response = exchange.response()?;
            if matches!(self.part, Part::Headers) {
                let kind =
                    response.headers().get("content-type").and_then(|kind| kind.to_str().ok()?.split(';').next());
                self.chunk = format!("content-type: {}\n", kind.unwrap_or_default()).into();
                self.part = Part::Done;
            } else if let Some(chunk) = connection.wait(async { response.chunk().await.map_err(ape_net::explain) })? {
                connection.count_received(chunk.len())?;
                self.chunk = chunk;
            } else {
                self.part = Part::Done;
            }
        }
        Ok(&self.chunk)
    }

    fn consume(&mut self, count: usize) {
        self.chunk.advance(count);
    }
}

impl Read for ResponseReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = Cursor::new(self.fill_buf()?).read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

pub struct GitHttp(pub Arc<Connection>);

impl GitHttp {
    fn exchange(
        &self,
        request: RequestBuilder,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> PostResponse<ResponseReader, ResponseReader, PostBody> {
        let request = headers.into_iter().fold(request, |request, line| match line.as_ref().split_once(':') {
            Some((name, value)) => request.header(name, value.trim()),
            None => request,
        });
        let exchange = Arc::new(Mutex::new(Exchange {
            connection: self.0.clone(),
            request: Some(request),
            body: Vec::new(),
            response: None,
        }));
        let reader = |part| ResponseReader { exchange: exchange.clone(), part, chunk: Bytes::new() };
        PostResponse { headers: reader(Part::Headers), body: reader(Part::Body), post_body: PostBody(exchange.clone()) }
    }
}

impl Http for GitHttp {
    type Headers = ResponseReader;
    type ResponseBody = ResponseReader;
    type PostBody = PostBody;

    fn get(
        &mut self,
        url: &str,
        _base: &str,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> gix::Result<GetResponse<ResponseReader, ResponseReader>> {
        Ok(self.exchange(self.0.client.request(Method::GET, url), headers).into())
    }

    fn post(
        &mut self,
        url: &str,
        _base: &str,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
        _kind: PostBodyDataKind,
    ) -> gix::Result<PostResponse<ResponseReader, ResponseReader, PostBody>> {
        Ok(self.exchange(self.0.client.request(Method::POST, url), headers))
    }

    fn configure(&mut self, _options: &dyn std::any::Any) -> gix::Result<()> {
        Ok(())
    }

    fn redirected_base_url(&self) -> Option<String> {
        Some(self.0.url())
    }
}
