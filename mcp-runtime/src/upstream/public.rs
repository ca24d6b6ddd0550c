//! The HTTP client for addresses that strangers choose.
//!
//! It connects only to public addresses, so that nobody can use the server to reach its own network.
//! The check is made in the resolver that the connection uses, so a name cannot give one address to
//! the check and another to the connection. A proxy would resolve names itself, so none is used.

use std::{
    error::Error,
    fmt, io, iter,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use http::{HeaderMap, Response};
use reqwest::{
    Client, Method,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use tokio::sync::OnceCell;
use url::{Host, Url};

const TIMEOUT: Duration = Duration::from_secs(5);
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);

/// IANA's special-purpose blocks (RFC 6890), multicast, and what is reserved.
const SPECIAL_V4: [(Ipv4Addr, u32); 15] = [
    (Ipv4Addr::new(0, 0, 0, 0), 8),
    (Ipv4Addr::new(10, 0, 0, 0), 8),
    (Ipv4Addr::new(100, 64, 0, 0), 10),
    (Ipv4Addr::new(127, 0, 0, 0), 8),
    // Azure's platform has this one address, which looks public and is not.
    (Ipv4Addr::new(168, 63, 129, 16), 32),
    (Ipv4Addr::new(169, 254, 0, 0), 16),
    (Ipv4Addr::new(172, 16, 0, 0), 12),
    (Ipv4Addr::new(192, 0, 0, 0), 24),
    (Ipv4Addr::new(192, 0, 2, 0), 24),
    (Ipv4Addr::new(192, 88, 99, 0), 24),
    (Ipv4Addr::new(192, 168, 0, 0), 16),
    (Ipv4Addr::new(198, 18, 0, 0), 15),
    (Ipv4Addr::new(198, 51, 100, 0), 24),
    (Ipv4Addr::new(203, 0, 113, 0), 24),
    (Ipv4Addr::new(224, 0, 0, 0), 3),
];
const GLOBAL_V6: (Ipv6Addr, u32) = (Ipv6Addr::new(0x2000, 0, 0, 0, 0, 0, 0, 0), 3);
/// Inside the global block: protocol assignments with Teredo, documentation, and 6to4.
const SPECIAL_V6: [(Ipv6Addr, u32); 4] = [
    (Ipv6Addr::new(0x2001, 0, 0, 0, 0, 0, 0, 0), 23),
    (Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 0), 32),
    (Ipv6Addr::new(0x2002, 0, 0, 0, 0, 0, 0, 0), 16),
    (Ipv6Addr::new(0x3fff, 0, 0, 0, 0, 0, 0, 0), 20),
];
/// A network with only IPv6 reaches an IPv4 address by putting it at the end of this block.
const NAT64: (Ipv6Addr, u32) = (Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0), 96);

pub(crate) struct PublicClient {
    may_reach: fn(IpAddr) -> bool,
    https_only: bool,
    timeout: Duration,
    /// Whether a connection is kept for the next request to its host.
    keeps_connections: bool,
    /// Built on first need, since that fails on a system with no CA certificates.
    client: OnceCell<Client>,
}

/// Why there is no response. It may tell of the server's own network, so it is for the log alone.
#[derive(Debug)]
pub(crate) struct NoResponse {
    message: String,
    pub cause: Cause,
}

/// As much of a failure as a stranger may learn.
#[derive(Debug)]
#[cfg_attr(not(feature = "webhooks"), allow(dead_code))]
pub(crate) enum Cause {
    Timeout,
    Tls,
    /// The body of this response, which is left out.
    TooLarge(Box<Response<Vec<u8>>>),
    Other,
}

impl NoResponse {
    pub fn is_too_large(&self) -> bool {
        matches!(self.cause, Cause::TooLarge(_))
    }
}

impl PublicClient {
    pub fn new() -> Self {
        Self {
            may_reach: is_public,
            https_only: true,
            timeout: TIMEOUT,
            keeps_connections: false,
            client: OnceCell::new(),
        }
    }

    #[cfg(test)]
    pub fn for_loopback() -> Self {
        Self {
            may_reach: |address| address.is_loopback(),
            https_only: false,
            ..Self::new()
        }
    }

    /// For addresses that the operator has named, which need be neither public nor on TLS.
    #[cfg(feature = "webhooks")]
    pub fn for_trusted_addresses() -> Self {
        Self {
            may_reach: |_| true,
            https_only: false,
            ..Self::new()
        }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// For many requests in a row. How many run at once, and to how many hosts, has a limit elsewhere.
    #[cfg(feature = "webhooks")]
    pub fn keeping_connections(self) -> Self {
        Self {
            keeps_connections: true,
            ..self
        }
    }

    /// A redirect is returned as it is. A response with a body over `max_bytes` is an error.
    pub async fn send(
        &self,
        method: Method,
        url: Url,
        headers: HeaderMap,
        body: Vec<u8>,
        max_bytes: usize,
    ) -> Result<Response<Vec<u8>>, NoResponse> {
        // An address in the URL never gets to the resolver.
        let literal = match url.host() {
            Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
            Some(Host::Ipv6(address)) => Some(IpAddr::from(address)),
            Some(Host::Domain(_)) | None => None,
        };
        if let Some(address) = literal.filter(|address| !(self.may_reach)(*address)) {
            return Err(not_public(address));
        }
        let client = self.client.get_or_try_init(async || self.build()).await?;
        let request = client.request(method, url).headers(headers).body(body);
        let mut received = request.send().await?;
        let mut response = Response::new(Vec::new());
        *response.status_mut() = received.status();
        *response.headers_mut() = std::mem::take(received.headers_mut());
        while let Some(chunk) = received.chunk().await? {
            if response.body().len() + chunk.len() > max_bytes {
                return Err(NoResponse {
                    message: format!("the answer is over {max_bytes} bytes"),
                    cause: Cause::TooLarge(Box::new(response.map(|_| Vec::new()))),
                });
            }
            response.body_mut().extend_from_slice(&chunk);
        }
        Ok(response)
    }

    fn build(&self) -> reqwest::Result<Client> {
        Client::builder()
            .dns_resolver(Resolver(self.may_reach))
            .no_proxy()
            .redirect(redirect::Policy::none())
            .https_only(self.https_only)
            .timeout(self.timeout)
            // Strangers choose the hosts, so a pool for each would have no bound.
            .pool_max_idle_per_host(if self.keeps_connections {
                usize::MAX
            } else {
                0
            })
            .pool_idle_timeout(IDLE_TIMEOUT)
            .user_agent(concat!("mcp-runtime/", env!("CARGO_PKG_VERSION")))
            .build()
    }
}

struct Resolver(fn(IpAddr) -> bool);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let may_reach = self.0;
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let found: Vec<SocketAddr> = found.collect();
            match found.iter().find(|address| !may_reach(address.ip())) {
                Some(address) => Err(not_public(address.ip()).into()),
                None => Ok(Box::new(found.into_iter()) as Addrs),
            }
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            let is_in = |(block, bits): (Ipv4Addr, u32)| {
                (address.to_bits() ^ block.to_bits()).leading_zeros() >= bits
            };
            !SPECIAL_V4.into_iter().any(is_in)
        }
        IpAddr::V6(address) => {
            let is_in = |(block, bits): (Ipv6Addr, u32)| {
                (address.to_bits() ^ block.to_bits()).leading_zeros() >= bits
            };
            if is_in(NAT64) {
                return is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into());
            }
            is_in(GLOBAL_V6) && !SPECIAL_V6.into_iter().any(is_in)
        }
    }
}

fn not_public(address: IpAddr) -> NoResponse {
    NoResponse {
        message: format!("{address} is not a public address"),
        cause: Cause::Other,
    }
}

impl From<reqwest::Error> for NoResponse {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        let cause = match &error {
            error if error.is_timeout() => Cause::Timeout,
            error if error.is_connect() && is_from_tls(error) => Cause::Tls,
            _ => Cause::Other,
        };
        Self {
            message: causes.join(": "),
            cause,
        }
    }
}

/// rustls reports a failed handshake as invalid data, inside other errors of input and output.
fn is_from_tls(error: &(dyn Error + 'static)) -> bool {
    match error.downcast_ref::<io::Error>() {
        Some(error) if error.kind() == io::ErrorKind::InvalidData => true,
        Some(error) => error.get_ref().is_some_and(|inner| is_from_tls(inner)),
        None => error.source().is_some_and(is_from_tls),
    }
}

impl fmt::Display for NoResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for NoResponse {}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    #[test]
    fn only_global_addresses_are_public() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.0 100.127.255.255 127.0.0.1 127.255.0.1 \
            168.63.129.16 169.254.1.1 172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 \
            198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 \
            :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 \
            100::1 2001::1 2001:db8::1 2002:a00:1:: 3fff::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::1";
        let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 168.63.129.17 \
            172.15.255.255 172.32.0.0 198.20.0.0 223.255.255.255 64:ff9b::11.0.0.0 2001:200::1 2a00::1";
        for (addresses, expected) in [(private, false), (public, true)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    async fn get(client: &PublicClient, url: &str) -> Result<Response<Vec<u8>>, String> {
        let url = url.parse().unwrap();
        let sent = client.send(Method::GET, url, HeaderMap::new(), Vec::new(), 8);
        sent.await.map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn no_spelling_of_loopback_is_connected_to() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let client = PublicClient::new();
        for host in "127.0.0.1 localhost 2130706433 0x7f.1 127.1 [::ffff:127.0.0.1]".split(' ') {
            let refusal = get(&client, &format!("https://{host}:{port}/")).await;
            let refusal = refusal.unwrap_err();
            assert!(refusal.contains("is not a public address"), "{refusal}");
        }
        assert!(listener.accept().is_err());
    }

    /// Answers one request with this text, and keeps the connection open.
    async fn get_answered(answer: &'static str, timeout: Duration) -> Result<u16, String> {
        let listener = TcpListener::bind("localhost:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert_ne!(stream.read(&mut [0; 1024]).await.unwrap(), 0);
            stream.write_all(answer.as_bytes()).await.unwrap();
            std::future::pending::<()>().await;
        });
        let client = PublicClient::for_loopback().with_timeout(timeout);
        let response = get(&client, &format!("http://localhost:{port}/")).await?;
        Ok(response.status().as_u16())
    }

    #[tokio::test]
    async fn no_redirect_is_followed_and_size_and_time_are_capped() {
        let long = Duration::from_secs(50);
        let fits = "HTTP/1.1 200 OK\r\ncontent-length: 8\r\n\r\n12345678";
        assert_eq!(get_answered(fits, long).await, Ok(200));
        let moved = "HTTP/1.1 302 Found\r\nlocation: /other\r\ncontent-length: 0\r\n\r\n";
        assert_eq!(get_answered(moved, long).await, Ok(302));
        let endless = "HTTP/1.1 200 OK\r\n\r\n123456789";
        let refusal = get_answered(endless, long).await.unwrap_err();
        assert_eq!(refusal, "the answer is over 8 bytes");
        let stalled = get_answered("HTTP/1.1 200 OK\r\n\r\n1", Duration::from_millis(100)).await;
        assert!(stalled.unwrap_err().contains("timed out"));
    }
}
