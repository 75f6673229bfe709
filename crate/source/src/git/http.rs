//! Implements gix's HTTP layer with the engine's own client. The layer that gix provides ignores CA and
//! proxy settings, does not limit the size of a download, and cannot be cancelled while a server stalls.

use std::io::{self, BufRead, Cursor, Read, Write};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use gix::protocol::transport::client::blocking_io::http::{GetResponse, Http, PostBodyDataKind, PostResponse};
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder, Response};

use crate::connection::Connection;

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
            let response = self.connection.send_to_git(request)?;
            if is_discovery && let Some((base, _)) = response.url().as_str().rsplit_once("/info/refs") {
                self.connection.moved_to(base);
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
            } else if let Some(chunk) = connection.next_chunk(response)? {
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
        Ok(self.exchange(self.0.request(Method::GET, url), headers).into())
    }

    fn post(
        &mut self,
        url: &str,
        _base: &str,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
        _kind: PostBodyDataKind,
    ) -> gix::Result<PostResponse<ResponseReader, ResponseReader, PostBody>> {
        Ok(self.exchange(self.0.request(Method::POST, url), headers))
    }

    fn configure(&mut self, _options: &dyn std::any::Any) -> gix::Result<()> {
        Ok(())
    }

    fn redirected_base_url(&self) -> Option<String> {
        Some(self.0.url())
    }
}
