//! The lifecycle over HTTP, for this machine only.
//!
//! A connection carries one request. That costs little on loopback, and leaves no idle connection
//! to hold a place, and no unread body to be taken for the next request.

mod access;
mod arguments;
mod catalog;
mod refusal;
mod response;
mod routes;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use loopx_lifecycle::facade::Facade;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{self, Runtime};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

pub(crate) use access::Token;
use routes::Site;

const MOST_HEAD_BYTES: usize = 32 * 1024;
const MOST_BODY_BYTES: usize = 64 * 1024;
/// An accept fails again at once for as long as its cause lasts, such as too many open files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
struct Limits {
    /// The most connections at once. More wait in the system's queue.
    connections: usize,
    /// The time for each of a client's steps: to send the head, to send the body, to take the answer.
    patience: Duration,
    /// The time to send the head while every place is taken, and to hang up. Neither needs a token.
    grace: Duration,
}

const LIMITS: Limits =
    Limits { connections: 64, patience: Duration::from_secs(5), grace: Duration::from_secs(1) };

/// One of [`Limits::connections`]. A call shares it, since a call can outlive its connection.
type Place = Arc<OwnedSemaphorePermit>;

pub(crate) struct Server {
    listener: TcpListener,
    runtime: Runtime,
    port: u16,
    limits: Limits,
}

impl Server {
    /// Port 0 takes a free one.
    pub(crate) fn bind(port: u16) -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))?;
        let port = listener.local_addr()?.port();
        Ok(Self { listener, runtime, port, limits: LIMITS })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}:{}", Ipv4Addr::LOCALHOST, self.port)
    }

    /// Serves until a signal ends the process. That loses nothing: a write is one transaction,
    /// and is answered only after its commit.
    pub(crate) fn run(self, facade: Facade, token: Token) -> ! {
        let Self { listener, runtime, port, limits } = self;
        let site = Arc::new(Site { facade, token, port, patience: limits.patience });
        let places = Arc::new(Semaphore::new(limits.connections));
        runtime.block_on(async {
            loop {
                let place = Arc::clone(&places).acquire_owned().await.expect("it is never closed");
                match listener.accept().await {
                    Ok((stream, _)) => {
                        tokio::spawn(converse(stream, Arc::clone(&site), Arc::new(place), limits));
                    }
                    Err(_) => sleep(ACCEPT_PAUSE).await,
                }
            }
        })
    }
}

async fn converse(mut stream: TcpStream, site: Arc<Site>, place: Place, limits: Limits) {
    let (has_asked, answered) = (AtomicBool::new(false), Notify::new());
    let service = service_fn(|request| async {
        has_asked.store(true, Ordering::Relaxed);
        let response = site.respond(request, Arc::clone(&place)).await;
        answered.notify_one();
        Ok::<_, Infallible>(response)
    });
    let exchange = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .max_header_size(MOST_HEAD_BYTES)
        .timer(TokioTimer::new())
        .header_read_timeout(limits.patience)
        .serve_connection(TokioIo::new(&mut stream), service);
    let is_in_the_way = async {
        loop {
            sleep(limits.grace).await;
            if !has_asked.load(Ordering::Relaxed) && place.semaphore().available_permits() == 0 {
                break;
            }
        }
    };
    let answer_is_overdue = async {
        answered.notified().await;
        sleep(limits.patience).await;
    };
    let has_stalled = tokio::select! {
        biased;
        ended = exchange => ended.is_err_and(|error| error.is_timeout()),
        () = is_in_the_way => true,
        () = answer_is_overdue => true,
    };
    if !has_stalled {
        // To close with bytes unread resets the connection, and a client that is still sending a
        // refused request would never learn why.
        let _ = timeout(limits.grace, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
    }
}
