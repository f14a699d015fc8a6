use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::{Ran, Sandbox};

const SECRET: &str = "5f0c2a9e-secret";

#[derive(Clone, Debug)]
struct Request {
    /// Its first line and headers, in lower case.
    head: String,
    body: String,
}

/// A monitor on the loopback interface.
struct Monitor {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Monitor {
    /// `answer` gives the status and any header for the nth request; `None` never answers.
    fn start(answer: fn(usize) -> Option<&'static str>) -> Monitor {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/ping/{SECRET}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let received = requests.clone();
        std::thread::spawn(move || {
            let mut held = Vec::new();
            for (index, mut stream) in listener.incoming().flatten().enumerate() {
                received.lock().unwrap().push(read_request(&stream));
                match answer(index) {
                    Some(status) => {
                        drop(write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 2\r\n\r\nOK"))
                    }
                    None => held.push(stream),
                }
            }
        });
        Monitor { url, requests }
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    fn routes(&self) -> Vec<String> {
        let route = |request: &Request| {
            request.head.split(SECRET).nth(1).unwrap().split([' ', '?']).next().unwrap().to_owned()
        };
        self.requests().iter().map(route).collect()
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") && reader.read_line(&mut head).unwrap() > 0 {}
    let head = head.to_lowercase();
    let length = head
        .split("content-length: ")
        .nth(1)
        .map_or(0, |rest| rest.lines().next().unwrap().parse().unwrap());
    let mut body = String::new();
    reader.take(length).read_to_string(&mut body).unwrap();
    Request { head, body }
}

#[test]
fn a_wrong_result_turns_the_monitor_red_and_leaves_a_checkpoint() {
    let (sandbox, monitor) = (Sandbox::new(), Monitor::start(|_| Some("200 OK")));
    sandbox
        .run(&format!("--ping '{}/?create=1' -o absent.csv -- echo private", monitor.url))
        .exits(123)
        .never_says(SECRET);
    assert_eq!(monitor.routes(), ["/start", "/123"]);
    let [start, end] = &monitor.requests()[..] else { panic!() };
    let rid =
        |request: &Request| request.head.split("?create=1&rid=").nth(1).unwrap()[..36].to_owned();
    assert_eq!(rid(start), rid(end));
    assert_eq!(rid(start).replace('-', ""), sandbox.run("log --json").json()["run"]);
    assert!(start.head.starts_with("post ") && start.head.contains("content-length: 0"));
    assert!(
        end.body.starts_with("wrong")
            && end.body.contains("absent.csv")
            && !end.body.contains("private")
    );
    sandbox.write("body", &end.body);
    sandbox.run("verify --checkpoint body").exits(0).says("covers 2 of the 2");
    sandbox.shell(&format!("grep -r {SECRET} state")).exits(1);
}

#[test]
fn the_url_may_come_from_a_file_or_the_environment_which_the_job_does_not_see() {
    let (sandbox, monitor) = (Sandbox::new(), Monitor::start(|_| Some("200 OK")));
    sandbox.write("url", format!("{}\r\n", monitor.url));
    sandbox.run("--ping file:url -- false").exits(1);
    Ran::of(sandbox.command("-- env").env("RUNWATCH_PING", &monitor.url))
        .exits(0)
        .never_says(SECRET);
    assert_eq!(monitor.routes(), ["/start", "/1", "/start", "/0"]);
    sandbox.run("--ping file:absent -- true").exits(0).says("can't read absent");
    sandbox
        .run(&format!("--ping ftp://{SECRET} -- true"))
        .exits(0)
        .says("must begin with")
        .never_says(SECRET);
}

#[test]
fn a_busy_monitor_is_tried_again_with_the_whole_body() {
    let (sandbox, monitor) = (
        Sandbox::new(),
        Monitor::start(|index| Some(if index == 1 { "503 Busy" } else { "200 OK" })),
    );
    sandbox.run(&format!("--ping {} -- true", monitor.url)).exits(0).is_silent();
    assert_eq!(monitor.routes(), ["/start", "/0", "/0"]);
    assert!(monitor.requests()[2].body.starts_with("ok"));
}

#[test]
fn a_refusal_is_said_and_not_tried_again() {
    let (sandbox, monitor) = (Sandbox::new(), Monitor::start(|_| Some("404 Not Found")));
    sandbox
        .run(&format!("--ping {} -c 'exit 3'", monitor.url))
        .exits(3)
        .says("HTTP 404")
        .never_says(SECRET);
    assert_eq!(monitor.routes(), ["/start", "/3"]);
}

#[test]
fn a_monitor_that_hangs_holds_up_neither_the_job_nor_the_record() {
    let (sandbox, monitor) = (Sandbox::new(), Monitor::start(|_| None));
    let mut command = sandbox.command(&format!("--ping {} -c 'exit 3'", monitor.url));
    let child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    crate::support::wait_until("the run is recorded", || sandbox.ledger_text().contains("finish"));
    assert!(monitor.requests().len() <= 1, "the start ping is still waiting");
    Ran::from(child.wait_with_output().unwrap()).exits(3).says("didn't answer");
    assert_eq!(monitor.routes()[..2], ["/start", "/3"]);
}

#[test]
fn output_is_sent_when_asked_for_within_the_servers_limit() {
    let (sandbox, monitor) =
        (Sandbox::new(), Monitor::start(|_| Some("200 OK\r\nPing-Body-Limit: 500")));
    sandbox
        .run(&format!(
            r#"--ping {} --ping-output -c 'yes é | head -c 9999; printf "\377 end"'"#,
            monitor.url
        ))
        .exits(0);
    let body = &monitor.requests()[1].body;
    assert!(
        (490..=500).contains(&body.len())
            && body.starts_with("ok")
            && body.ends_with(" end")
            && body.contains(".jsonl\n"),
        "{body}"
    );
}

#[test]
fn a_skipped_run_only_logs_and_a_rerun_says_nothing() {
    let (sandbox, monitor) = (Sandbox::new(), Monitor::start(|_| Some("200 OK")));
    sandbox
        .run(&format!("-j a --lock -- runwatch -j a --lock --ping {} -- true", monitor.url))
        .exits(122);
    sandbox.run(&format!("--trigger rerun --ping {} -- true", monitor.url)).exits(0);
    assert_eq!(monitor.routes(), ["/log"]);
}

#[test]
fn the_proxy_setting_is_honoured() {
    let (sandbox, proxy) = (Sandbox::new(), Monitor::start(|_| Some("403 Forbidden")));
    let address = proxy.url.split("/ping").next().unwrap();
    Ran::of(sandbox.command("--ping https://127.0.0.1:1/x -- true").env("HTTPS_PROXY", address))
        .exits(0)
        .says("proxy");
    assert!(proxy.requests()[0].head.starts_with("connect 127.0.0.1:1"));
}

#[test]
fn status_is_a_dead_mans_switch() {
    let (sandbox, monitor) = (Sandbox::new(), Monitor::start(|_| Some("200 OK")));
    let status = || sandbox.run(&format!("status --quiet --ping {}", monitor.url));
    status().exits(2);
    sandbox.run("-j a --trigger cron -- true");
    status().exits(0).is_silent();
    sandbox.run("-j a --trigger cron -- false");
    status().exits(1);
    assert_eq!(monitor.routes(), ["/2", "/0", "/1"]);
    assert!(monitor.requests()[2].body.contains("a: failed"));
}
