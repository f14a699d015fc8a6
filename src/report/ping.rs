//! The Healthchecks ping protocol. The URL is a secret, so no message here may hold it.

use std::fmt;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Error};

use crate::ledger::RunId;

/// All that a monitor may add to a run, leaving a little of ten seconds for the rest.
const PATIENCE: Duration = Duration::from_millis(9_500);
/// Short enough that a hung start ping leaves time for the final one.
const TRY_TIMEOUT: Duration = Duration::from_secs(4);
const RETRY_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(2)];
const RETRIED_STATUSES: [u16; 6] = [408, 429, 500, 502, 503, 504];
/// A self-hosted server's, until the server states its own.
const USUAL_BODY_LIMIT: usize = 10_000;
pub const LARGEST_BODY: usize = 100_000;

/// A URL, or `file:PATH`.
#[derive(Clone)]
pub struct PingUrl(String);

impl From<String> for PingUrl {
    fn from(text: String) -> PingUrl {
        PingUrl(text)
    }
}

impl fmt::Debug for PingUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("PingUrl(..)")
    }
}

impl PingUrl {
    pub const VARIABLE: &str = "RUNWATCH_PING";

    /// The one given, else the environment's. An empty one is none.
    pub fn chosen(given: Option<&PingUrl>) -> Option<PingUrl> {
        let url = given.cloned().or_else(|| std::env::var(PingUrl::VARIABLE).ok().map(PingUrl));
        url.filter(|url| !url.0.trim().is_empty())
    }

    fn read(&self) -> Result<String> {
        let url = match self.0.strip_prefix("file:") {
            Some(path) => {
                std::fs::read_to_string(path).with_context(|| format!("can't read {path}"))?
            }
            None => self.0.clone(),
        };
        let url = url.trim_start_matches('\u{feff}').trim();
        let is_web = url.starts_with("https://") || url.starts_with("http://");
        ensure!(is_web, "its URL must begin with https://, http:// or file:");
        Ok(url.to_owned())
    }
}

pub struct FinalPing {
    /// `None` only logs, and leaves the monitor's state alone.
    pub exit_code: Option<u8>,
    pub message: String,
    /// Kept whole, after the message.
    pub checkpoint: String,
    /// Its end fills whatever room is left.
    pub output: String,
}

impl FinalPing {
    fn body(&self, limit: usize) -> String {
        let room = limit.saturating_sub(self.checkpoint.len() + 2);
        let first_line = self.message.lines().next().unwrap_or_default().len();
        let message = &self.message[..self.message.floor_char_boundary(room.max(first_line))];
        let mut body = format!("{message}\n{}\n", self.checkpoint);
        let room = limit.saturating_sub(body.len());
        body +=
            &self.output[self.output.ceil_char_boundary(self.output.len().saturating_sub(room))..];
        body.truncate(body.floor_char_boundary(limit));
        body
    }
}

/// One run's pings. They go from a thread of their own, so that the job never waits for them.
pub struct Pinger {
    last: Sender<(FinalPing, Instant)>,
    outcome: Receiver<Result<()>>,
}

impl Pinger {
    /// With a run, it also says that the run has started.
    pub fn begin(url: PingUrl, run: Option<RunId>) -> Pinger {
        let ((last, awaited), (report, outcome)) = (mpsc::channel(), mpsc::channel());
        // If there can be no thread, the closed channel says so.
        let _ =
            std::thread::Builder::new().spawn(move || report.send(converse(&url, run, &awaited)));
        Pinger { last, outcome }
    }

    pub fn end(&self, ping: FinalPing) -> Result<()> {
        let _ = self.last.send((ping, Instant::now() + PATIENCE));
        let outcome = self
            .outcome
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| Err(anyhow!("it didn't answer in time")));
        outcome.context("the ping to the monitor failed")
    }
}

fn converse(
    url: &PingUrl,
    run: Option<RunId>,
    awaited: &Receiver<(FinalPing, Instant)>,
) -> Result<()> {
    let monitor = Monitor::new(url.read()?, run);
    let (mut limit, mut last) = (None, None);
    // A start that arrived after the end would leave the check running, so the end stops its retries.
    for wait in RETRY_WAITS.into_iter().chain([Duration::MAX]).filter(|_| run.is_some()) {
        match monitor.post("start", "", TRY_TIMEOUT) {
            Ok(stated) => limit = stated,
            Err(Failure::Lasting(_)) => {}
            Err(Failure::Passing(_)) => match awaited.recv_timeout(wait) {
                Err(RecvTimeoutError::Timeout) => continue,
                received => last = received.ok(),
            },
        }
        break;
    }
    let (ping, deadline) = last.map_or_else(|| awaited.recv(), Ok)?;
    let route = ping.exit_code.map_or("log".to_owned(), |code| code.to_string());
    let body = ping.body(limit.unwrap_or(USUAL_BODY_LIMIT).min(LARGEST_BODY));
    let mut waits = RETRY_WAITS.into_iter();
    loop {
        let left = deadline.saturating_duration_since(Instant::now());
        match (monitor.post(&route, &body, left.min(TRY_TIMEOUT)), waits.next()) {
            (Ok(_), _) => return Ok(()),
            (Err(Failure::Passing(_)), Some(wait)) if Instant::now() + wait < deadline => {
                std::thread::sleep(wait)
            }
            (Err(Failure::Passing(why) | Failure::Lasting(why)), _) => bail!(why),
        }
    }
}

enum Failure {
    /// Worth another try.
    Passing(String),
    Lasting(String),
}

struct Monitor {
    agent: Agent,
    base: String,
    query: String,
}

impl Monitor {
    fn new(url: String, run: Option<RunId>) -> Monitor {
        crate::supervise::use_built_in_resolver();
        let (base, query) = url.split_once('?').unwrap_or((&url, ""));
        let parameters =
            [query.to_owned(), run.map(|run| format!("rid={}", run.as_uuid())).unwrap_or_default()];
        let query =
            parameters.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("&");
        let roots = if base.starts_with("https") {
            rustls_native_certs::load_native_certs().certs
        } else {
            Vec::new()
        };
        let roots = roots.iter().map(|root| Certificate::from_der(root).to_owned());
        #[expect(
            deprecated,
            reason = "its successor is a far larger C build; a ping needs no post-quantum keys"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::from(roots))
            .unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A redirected POST would go on as a GET, which a check may ignore.
            .max_redirects(0)
            .max_idle_connections(0)
            .user_agent(concat!("runwatch/", env!("CARGO_PKG_VERSION")));
        Monitor {
            agent: config.build().new_agent(),
            base: base.trim_end_matches('/').to_owned(),
            query,
        }
    }

    /// The body limit, if the server states one.
    fn post(&self, route: &str, body: &str, timeout: Duration) -> Result<Option<usize>, Failure> {
        let url = format!(
            "{}/{route}{}{}",
            self.base,
            if self.query.is_empty() { "" } else { "?" },
            self.query
        );
        let request = self.agent.post(url).config().timeout_global(Some(timeout)).build();
        let mut response =
            request.content_type("text/plain; charset=utf-8").send(body).map_err(|error| {
                match error {
                    Error::Timeout(_) => Failure::Passing("it didn't answer in time".into()),
                    Error::Io(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                        Failure::Lasting(format!("TLS: {error}"))
                    }
                    Error::Io(error) => Failure::Passing(error.to_string()),
                    Error::HostNotFound | Error::ConnectionFailed => {
                        Failure::Passing("its host can't be reached".into())
                    }
                    Error::ConnectProxyFailed(_) | Error::InvalidProxyUrl => {
                        Failure::Passing("the proxy refused it".into())
                    }
                    Error::Rustls(error) => Failure::Lasting(format!("TLS: {error}")),
                    Error::BadUri(_) | Error::Http(_) => {
                        Failure::Lasting("its URL is malformed".into())
                    }
                    _ => Failure::Passing("its answer can't be read".into()),
                }
            })?;
        let limit =
            response.headers().get("Ping-Body-Limit").and_then(|it| it.to_str().ok()?.parse().ok());
        let answer =
            response.body_mut().with_config().limit(200).read_to_string().unwrap_or_default();
        match response.status().as_u16() {
            // The hosted service has said 200 to pings that it dropped.
            200 if answer.starts_with("OK (not found") => {
                Err(Failure::Lasting("it knows no such check".into()))
            }
            200 if answer.starts_with("OK (rate") => {
                Err(Failure::Passing("it is limiting the rate of pings".into()))
            }
            200..300 => Ok(limit),
            status if RETRIED_STATUSES.contains(&status) => {
                Err(Failure::Passing(format!("it answered HTTP {status}")))
            }
            status => Err(Failure::Lasting(format!("it answered HTTP {status}"))),
        }
    }
}
