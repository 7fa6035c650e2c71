//! A scripted HTTP server on loopback.

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

/// Serves until it is dropped.
pub struct Server {
    url: String,
    requests: Arc<Mutex<Vec<Received>>>,
    connections: watch::Receiver<Connections>,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct Connections {
    opened: usize,
    closed_by_client: usize,
}

impl Server {
    /// Gives the responses in order, repeats the last, and records the requests.
    pub async fn script(responses: impl IntoIterator<Item = Response>) -> Self {
        let responses: Vec<_> = responses.into_iter().collect();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let served = AtomicUsize::new(0);
        let log = Arc::clone(&requests);
        let mut server = Self::answering(move |request| {
            log.lock().unwrap().push(request.clone());
            let position = served.fetch_add(1, Ordering::Relaxed);
            responses[position.min(responses.len() - 1)].clone()
        })
        .await;
        server.requests = requests;
        server
    }

    /// Answers each request as the closure says. It records nothing, so it can run for long.
    pub async fn answering(answer: impl Fn(&Received) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (count, connections) = watch::channel(Connections::default());
        let answer = Arc::new(answer);
        let task = tokio::spawn(async move {
            let mut open = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                count.send_modify(|all| all.opened += 1);
                let (answer, count) = (Arc::clone(&answer), count.clone());
                open.spawn(async move {
                    if serve(socket, &*answer).await.is_err() {
                        count.send_modify(|all| all.closed_by_client += 1);
                    }
                });
                while open.try_join_next().is_some() {}
            }
        });
        Self {
            url,
            requests: Arc::default(),
            connections,
            task,
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn requests(&self) -> Vec<Received> {
        self.requests.lock().unwrap().clone()
    }

    /// How many connections clients have opened.
    pub fn connections(&self) -> usize {
        self.connections.borrow().opened
    }

    /// Waits until a client has closed a connection.
    pub async fn client_closed(&self) {
        self.connections
            .clone()
            .wait_for(|all| all.closed_by_client > 0)
            .await
            .unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Clone, Debug)]
pub struct Received {
    /// The path and the query.
    pub target: String,
    /// By name in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

#[derive(Clone)]
pub struct Response {
    /// `None` if not even a status is sent.
    status: Option<u16>,
    headers: Vec<(String, String)>,
    pieces: Vec<Vec<u8>>,
    ending: Ending,
}

/// What happens after the body's pieces have been sent.
#[derive(Clone, Copy)]
pub enum Ending {
    /// The body ends properly, and the connection stays open for the next request.
    Complete,
    /// Nothing, until the client gives up.
    Stall,
    /// The connection is closed in the middle of the body.
    HangUp,
    /// The last piece is sent over and over, for as long as the client reads.
    RepeatLast,
}

impl Response {
    /// A 200 with a JSON content type, whatever the body holds.
    pub fn json(body: impl Display) -> Self {
        Self::new("application/json", vec![body.to_string().into()])
    }

    /// A 200 with one server-sent event, in a piece of its own, for each of these data.
    pub fn events(data: impl IntoIterator<Item: Display>) -> Self {
        Self::new(
            "text/event-stream",
            data.into_iter()
                .map(|data| format!("data: {data}\n\n").into())
                .collect(),
        )
    }

    /// A 200 whose body is these pieces.
    pub fn new(content_type: &str, pieces: Vec<Vec<u8>>) -> Self {
        Self {
            status: Some(200),
            headers: Vec::new(),
            pieces,
            ending: Ending::Complete,
        }
        .header("content-type", content_type)
    }

    /// No response at all, followed by a stall or by hanging up.
    pub fn none(ending: Ending) -> Self {
        Self {
            status: None,
            headers: Vec::new(),
            pieces: Vec::new(),
            ending,
        }
    }

    pub fn status(self, status: u16) -> Self {
        Self {
            status: Some(status),
            ..self
        }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Cuts the body anew, through events and through characters.
    pub fn in_pieces_of(self, bytes: usize) -> Self {
        Self {
            pieces: self.pieces.concat().chunks(bytes).map(Vec::from).collect(),
            ..self
        }
    }

    pub fn then(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

/// It is an error if the client closes the connection, and `Ok` if the server hangs up.
async fn serve(mut socket: TcpStream, answer: &impl Fn(&Received) -> Response) -> io::Result<()> {
    socket.set_nodelay(true)?;
    loop {
        let Response {
            status,
            headers,
            pieces,
            ending,
        } = answer(&receive(&mut socket).await?);
        if let Some(status) = status {
            let headers: String = headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n"))
                .collect();
            let head = format!("HTTP/1.1 {status} \r\ntransfer-encoding: chunked\r\n{headers}\r\n");
            socket.write_all(head.as_bytes()).await?;
        }
        for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
            send_chunk(&mut socket, piece).await?;
        }
        match ending {
            Ending::Complete => send_chunk(&mut socket, &[]).await?,
            Ending::HangUp => return Ok(()),
            Ending::Stall => loop {
                socket.read_u8().await?;
            },
            Ending::RepeatLast => loop {
                send_chunk(&mut socket, pieces.last().unwrap()).await?;
            },
        }
    }
}

async fn send_chunk(socket: &mut TcpStream, piece: &[u8]) -> io::Result<()> {
    socket
        .write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat())
        .await
}

async fn receive(socket: &mut TcpStream) -> io::Result<Received> {
    let mut bytes = Vec::with_capacity(4096);
    loop {
        if socket.read_buf(&mut bytes).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut slots = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Request::new(&mut slots);
        let httparse::Status::Complete(start) = head.parse(&bytes).unwrap() else {
            continue;
        };
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        let headers: HashMap<_, _> = head
            .headers
            .iter()
            .map(|h| (h.name.to_lowercase(), text(h.value)))
            .collect();
        let length = headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap());
        if bytes.len() - start >= length {
            return Ok(Received {
                target: head.path.unwrap().into(),
                headers,
                body: text(&bytes[start..]),
            });
        }
    }
}
