//! A loopback server that gives every request the same reply.
//!
//! It is this binary run again, so that its CPU time is not counted. It takes the reply on standard
//! input, writes its address and then the first request to standard output, and ends with its
//! parent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Ipv4Addr;
use std::process::{self, Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::{env, thread};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::runtime::{Builder, Runtime};

use super::Fallible;

/// The flag that makes this binary the server. The length of the reply follows it.
const SERVE: &str = "--serve-bytes";
const MAX_HEADERS: usize = 32;

pub struct Server {
    pub url: String,
    process: Child,
    output: BufReader<ChildStdout>,
}

pub struct Request {
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Server {
    /// The reply is a whole HTTP response.
    pub fn start(reply: &str) -> Fallible<Self> {
        let mut process = Command::new(env::current_exe()?)
            .args([SERVE, &reply.len().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let input = process.stdin.as_mut().ok_or("no pipe to the server")?;
        input.write_all(reply.as_bytes())?;
        let mut output = BufReader::new(process.stdout.take().ok_or("no pipe from the server")?);
        let first_line = output.by_ref().lines().next();
        let address = first_line.ok_or("the server did not start")??;
        Ok(Self {
            url: format!("http://{address}"),
            process,
            output,
        })
    }

    /// Waits for the first request that the server gets. It can be taken once.
    pub fn first_request(&mut self) -> Fallible<Request> {
        let mut bytes = Vec::new();
        let length = loop {
            if self.output.read_until(b'\n', &mut bytes)? == 0 {
                return Err("the server ended".into());
            }
            if let Some(length) = request_length(&bytes)? {
                break length;
            }
        };
        let mut body = vec![0; length - bytes.len()];
        self.output.read_exact(&mut body)?;
        Request::new(&bytes, body)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the server's input, which ends it.
        _ = self.process.wait();
    }
}

impl Request {
    fn new(head: &[u8], body: Vec<u8>) -> Fallible<Self> {
        let mut room = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut room);
        parsed.parse(head)?;
        let mut headers = Vec::new();
        for header in parsed.headers.iter() {
            headers.push((header.name.into(), str::from_utf8(header.value)?.into()));
        }
        Ok(Self {
            path: parsed.path.unwrap_or_default().into(),
            headers,
            body,
        })
    }
}

pub fn single_threaded() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// In a process that [`Server::start`] made, this serves and never returns.
pub fn serve_if_asked() -> Fallible<()> {
    let Some(length) = env::args().skip_while(|argument| argument != SERVE).nth(1) else {
        return Ok(());
    };
    let mut reply = vec![0; length.parse()?];
    io::stdin().read_exact(&mut reply)?;
    // The input closes when the parent drops its `Server`, or dies.
    thread::spawn(|| {
        _ = io::stdin().read(&mut [0]);
        process::exit(0);
    });
    single_threaded()?.block_on(listen(reply.into()))
}

async fn listen(reply: Arc<[u8]>) -> Fallible<()> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let listener = socket.listen(4096)?;
    println!("{}", listener.local_addr()?);
    loop {
        tokio::spawn(answer(listener.accept().await?.0, reply.clone()));
    }
}

async fn answer(mut connection: TcpStream, reply: Arc<[u8]>) -> Fallible<()> {
    static REPORTED: OnceLock<()> = OnceLock::new();
    connection.set_nodelay(true)?;
    let mut request = Vec::with_capacity(16 << 10);
    while connection.read_buf(&mut request).await? > 0 {
        if request_length(&request)?.is_some_and(|length| request.len() >= length) {
            REPORTED.get_or_init(|| report(request.clone()));
            connection.write_all(&reply).await?;
            request.clear();
        }
    }
    Ok(())
}

/// On a thread of its own, because the pipe may fill before the parent reads it.
fn report(request: Vec<u8>) {
    thread::spawn(move || {
        let mut output = io::stdout();
        output.write_all(&request)?;
        output.flush()
    });
}

/// The length of head and body together, once the head is whole.
fn request_length(bytes: &[u8]) -> Fallible<Option<usize>> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(head_length) = head.parse(bytes)? else {
        return Ok(None);
    };
    let length = head
        .headers
        .iter()
        .find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let body_length: usize = str::from_utf8(length.ok_or("no content-length")?.value)?.parse()?;
    Ok(Some(head_length + body_length))
}
