//! A file server on loopback that misbehaves on request.

#![allow(dead_code, reason = "suites and systems each use a part of this")]

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    Status(u16),
    /// A web page with status 200, as from a captive portal.
    Html,
    /// Promises the whole file, and hangs up halfway.
    Cut,
    /// Sends half of the file, and then nothing until the client hangs up.
    Stall,
    /// To this location.
    Redirect(String),
}

/// The files, their faults and the log. Paths have no leading `/`.
pub(crate) struct Site {
    folder: PathBuf,
    /// Each with the number of requests that it has yet to spoil.
    faults: Mutex<HashMap<String, (Fault, usize)>>,
    heads: Mutex<Vec<String>>,
}

/// Stops listening on drop.
pub(crate) struct Server {
    address: SocketAddr,
    site: Arc<Site>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub(crate) fn new(folder: &Path) -> Self {
        Self::through(folder, Site::answer)
    }

    /// `connect` gets each connection, and may put a layer between it and [`Site::answer`].
    pub(crate) fn through(
        folder: &Path,
        connect: impl Fn(&Site, TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site =
            Site { folder: folder.to_owned(), faults: Mutex::default(), heads: Mutex::default() };
        let server = Self {
            address: listener.local_addr().unwrap(),
            site: Arc::new(site),
            stopped: Arc::default(),
        };
        let (site, stopped) = (Arc::clone(&server.site), Arc::clone(&server.stopped));
        let connect = Arc::new(connect);
        thread::spawn(move || {
            let open = listener.incoming().take_while(|_| !stopped.load(Ordering::SeqCst));
            for stream in open.flatten() {
                let (site, connect) = (Arc::clone(&site), Arc::clone(&connect));
                thread::spawn(move || connect(&site, stream));
            }
        });
        server
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// The folder's URL, without a final `/`.
    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) fn fail(&self, path: &str, fault: Fault) {
        self.fail_times(path, fault, usize::MAX);
    }

    pub(crate) fn fail_times(&self, path: &str, fault: Fault, times: usize) {
        self.site.faults.lock().unwrap().insert(path.to_owned(), (fault, times));
    }

    pub(crate) fn mend(&self) {
        self.site.faults.lock().unwrap().clear();
    }

    /// The paths that were asked for, in order.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.heads().iter().map(|head| path_of(head).to_owned()).collect()
    }

    /// Each request's first line and headers.
    pub(crate) fn heads(&self) -> Vec<String> {
        self.site.heads.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

impl Site {
    /// Reads a request up to its blank line, and logs it.
    pub(crate) fn read_head(&self, stream: impl Read) -> io::Result<String> {
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") {
            if reader.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        self.heads.lock().unwrap().push(head.clone());
        Ok(head)
    }

    /// Answers one request.
    pub(crate) fn answer(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let head = self.read_head(&mut stream)?;
        let path = path_of(&head);
        let fault = self.faults.lock().unwrap().get_mut(path).and_then(|(fault, times)| {
            *times = times.checked_sub(1)?;
            Some(fault.clone())
        });
        let page = b"<!DOCTYPE html>\n<html><body>Please sign in.</body></html>\n".to_vec();
        let html = "Content-Type: text/html\r\n".to_owned();
        let (status, headers, body) = match (&fault, std::fs::read(self.folder.join(path))) {
            (Some(Fault::Status(status)), _) => (*status, html, page),
            (Some(Fault::Html), _) => (200, html, page),
            (Some(Fault::Redirect(to)), _) => (302, format!("Location: {to}\r\n"), Vec::new()),
            (_, Err(_)) => (404, html, page),
            (_, Ok(file)) => (200, "Content-Type: application/octet-stream\r\n".into(), file),
        };
        let length = body.len();
        let head = format!(
            "HTTP/1.1 {status} Status\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
        );
        let sent =
            if matches!(fault, Some(Fault::Cut | Fault::Stall)) { length / 2 } else { length };
        stream.write_all(head.as_bytes())?;
        stream.write_all(&body[..sent])?;
        stream.flush()?;
        if matches!(fault, Some(Fault::Stall)) {
            io::copy(&mut stream, &mut io::sink())?;
        }
        Ok(())
    }
}

fn path_of(head: &str) -> &str {
    head.split([' ', '?']).nth(1).unwrap_or_default().trim_start_matches('/')
}
