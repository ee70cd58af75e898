//! A made-up internet: its names resolve from a table, and every connection goes to one server
//! on loopback, whatever address was asked for.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use loopx_reader::anonymous::{Anonymous, Network};
use loopx_reader::{Call, PageImage, PageText, Reader, Reading, Result};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// So that a busy machine fails no test.
const AMPLE: Duration = Duration::from_mins(5);
/// The connector refuses it.
const DOWN: &str = "11.0.0.9";

pub(crate) struct Site {
    server: SocketAddr,
    roots: [CertificateDer<'static>; 1],
    lookups: Mutex<Vec<String>>,
    dialled: Mutex<Vec<String>>,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// `answer` gets the path, and writes the whole response.
    pub(crate) fn streaming(
        answer: impl Fn(&str, &mut dyn Write) -> io::Result<()> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let names = ["a.test", "b.test", "spare.test"].map(str::to_owned);
        let made = rcgen::generate_simple_self_signed(names).unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        let roots = [made.cert.der().clone()];
        #[expect(deprecated, reason = "ring is the only provider in this build")]
        let config = ServerConfig::builder().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(roots.to_vec(), key.into()).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let heads = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&heads);
        let serve = move |stream: io::Result<TcpStream>| {
            let connection = ServerConnection::new(Arc::clone(&config)).unwrap();
            let mut stream = StreamOwned::new(connection, stream?);
            let lines = BufReader::new(&mut stream).lines().map_while(io::Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let path = head.split(' ').nth(1).ok_or(io::ErrorKind::UnexpectedEof)?;
            seen.lock().unwrap().push(head.clone());
            answer(path, &mut stream)?;
            stream.conn.send_close_notify();
            stream.flush()
        };
        thread::spawn(move || listener.incoming().map(serve).for_each(drop));
        let (lookups, dialled) = Default::default();
        Arc::new(Self { server, roots, lookups, dialled, heads })
    }

    pub(crate) fn new(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Arc<Self> {
        Self::streaming(move |path, stream| stream.write_all(&answer(path)))
    }

    pub(crate) fn reader(self: &Arc<Self>, origins: &str, allowance: Duration) -> Reader {
        Reader::new(Arc::new(Anonymous::new(self.clone(), allowance)), Some(origins))
    }

    pub(crate) fn text_within(self: &Arc<Self>, origins: &str, url: &str) -> Result<PageText> {
        match self.reader(origins, AMPLE).read(&Call::Text { url: url.into() })? {
            Reading::Text(text) => Ok(text),
            other => panic!("{other:?}"),
        }
    }

    pub(crate) fn text(self: &Arc<Self>, url: &str) -> Result<PageText> {
        self.text_within("*", url)
    }

    /// Of the page at `https://a.test/`.
    pub(crate) fn image(self: &Arc<Self>, origins: &str, index: i64) -> Result<PageImage> {
        let call = Call::Image { url: "https://a.test/".into(), index };
        match self.reader(origins, AMPLE).read(&call)? {
            Reading::Image(image) => Ok(image),
            other => panic!("{other:?}"),
        }
    }

    pub(crate) fn lookups(&self) -> Vec<String> {
        self.lookups.lock().unwrap().clone()
    }

    pub(crate) fn dialled(&self) -> Vec<String> {
        self.dialled.lock().unwrap().clone()
    }

    pub(crate) fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

impl Network for Site {
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.lookups.lock().unwrap().push(name.to_owned());
        let addresses: &[&str] = match name {
            "a.test" | "uncertified.test" => &["11.0.0.1"],
            "b.test" => &["2600::2"],
            "spare.test" => &[DOWN, "11.0.0.3"],
            "mixed.test" => &["11.0.0.1", "10.0.0.1"],
            "localhost" => &["127.0.0.1"],
            _ => return Err(io::Error::other("RAW")),
        };
        Ok(addresses.iter().map(|address| address.parse().unwrap()).collect())
    }

    fn connect(&self, address: SocketAddr, _: Duration) -> io::Result<TcpStream> {
        self.dialled.lock().unwrap().push(address.to_string());
        if address.ip().to_string() == DOWN {
            return Err(io::Error::other("RAW"));
        }
        TcpStream::connect(self.server)
    }

    fn roots(&self) -> &[CertificateDer<'static>] {
        &self.roots
    }
}

/// `kind` may go on with further header lines.
pub(crate) fn ok(kind: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let (body, length) = (body.as_ref(), body.as_ref().len());
    let head =
        format!("HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), body].concat()
}

pub(crate) fn redirect(location: &str) -> Vec<u8> {
    let rest = "Set-Cookie: id=1\r\nContent-Length: 0";
    format!("HTTP/1.1 302 Found\r\nLocation: {location}\r\n{rest}\r\n\r\n").into()
}
