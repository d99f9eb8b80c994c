//! `fp web`: serves the embedded page, and admits no request but that page's own.

mod api;

use std::io::{Cursor, Read as _};
use std::net::{Ipv4Addr, TcpListener};
use std::thread;

use anyhow::{Result, anyhow};
use tiny_http::{Header, Method, Request, Response};

use self::api::Api;
use crate::base::problem::{hint_of, problem};
use crate::engine::Project;

const MOST_BODY_BYTES: u64 = 1 << 20;
const SCRIPT: &str = "text/javascript";
const STYLE: &str = concat!(
    include_str!("page/base.css"),
    include_str!("page/layout.css"),
    include_str!("page/lists.css"),
    include_str!("page/diff.css"),
    include_str!("page/dialog.css"),
);
const ASSETS: &[(&str, &str, &str)] = &[
    ("", "text/html", include_str!("page/index.html")),
    ("icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("style.css", "text/css", STYLE),
    ("address.js", SCRIPT, include_str!("page/address.js")),
    ("api.js", SCRIPT, include_str!("page/api.js")),
    ("deeds.js", SCRIPT, include_str!("page/deeds.js")),
    ("dialog.js", SCRIPT, include_str!("page/dialog.js")),
    ("diff.js", SCRIPT, include_str!("page/diff.js")),
    ("dom.js", SCRIPT, include_str!("page/dom.js")),
    ("files.js", SCRIPT, include_str!("page/files.js")),
    ("heading.js", SCRIPT, include_str!("page/heading.js")),
    ("keys.js", SCRIPT, include_str!("page/keys.js")),
    ("lines.js", SCRIPT, include_str!("page/lines.js")),
    ("list.js", SCRIPT, include_str!("page/list.js")),
    ("loader.js", SCRIPT, include_str!("page/loader.js")),
    ("main.js", SCRIPT, include_str!("page/main.js")),
    ("notices.js", SCRIPT, include_str!("page/notices.js")),
    ("patch.js", SCRIPT, include_str!("page/patch.js")),
    ("review.js", SCRIPT, include_str!("page/review.js")),
    ("rows.js", SCRIPT, include_str!("page/rows.js")),
    ("state.js", SCRIPT, include_str!("page/state.js")),
    ("storage.js", SCRIPT, include_str!("page/storage.js")),
    ("subject.js", SCRIPT, include_str!("page/subject.js")),
    ("theme.js", SCRIPT, include_str!("page/theme.js")),
    ("timeline.js", SCRIPT, include_str!("page/timeline.js")),
];
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

type HttpReply = Response<Cursor<Vec<u8>>>;

pub struct Server {
    http: tiny_http::Server,
    port: u16,
    token: String,
    api: Api,
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(project: Project, port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            let message = format!("Cannot listen on port {port}: {error}.");
            problem(message, "Leave out `--port` to take a free one.")
        })?;
        // Without this, the body of an answer waits 40 ms for its head to be acknowledged.
        socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
        let port = listener.local_addr()?.port();
        let http =
            tiny_http::Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| anyhow!("Cannot make a token: {error}"))?;
        let token = format!("{:032x}", u128::from_le_bytes(secret));
        Ok(Self { http, port, token, api: Api::new(project) })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Each request gets a thread, so that a long diff holds up no other.
    pub fn serve(&self) -> Result<()> {
        thread::scope(|scope| {
            scope.spawn(|| self.api.warm_up());
            loop {
                let mut request = self.http.recv()?;
                scope.spawn(move || {
                    let reply = self.answer(&mut request);
                    // A page that has gone away needs no answer.
                    request.respond(reply).ok();
                });
            }
        })
    }

    /// The path after the token, if the request may be answered.
    fn admit<'a>(&self, request: &'a Request) -> Option<&'a str> {
        let header = |name: &'static str| {
            let found = request.headers().iter().find(|header| header.field.equiv(name));
            found.map(|header| header.value.as_str())
        };
        let host = header("Host")?;
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        let is_own_host =
            matches!(name, "127.0.0.1" | "localhost") && port.parse() == Ok(self.port);
        let is_own_origin = match header("Origin") {
            Some(origin) => origin.strip_prefix("http://") == Some(host),
            None => *request.method() == Method::Get,
        };
        let (token, path) = request.url().split('?').next()?.strip_prefix('/')?.split_once('/')?;
        // Looks at every byte, so that the time taken tells nothing.
        let differences = token.bytes().zip(self.token.bytes()).fold(0, |all, (a, b)| all | a ^ b);
        let has_token = token.len() == self.token.len() && differences == 0;
        (is_own_host && is_own_origin && has_token).then_some(path)
    }

    fn answer(&self, request: &mut Request) -> HttpReply {
        let Some(path) = self.admit(request) else {
            return reply(403, "text/plain", "Open the whole address that `fp web` printed.");
        };
        match (request.method(), ASSETS.iter().find(|(name, ..)| *name == path)) {
            (Method::Get, Some((_, kind, body))) => reply(200, kind, body),
            (Method::Post, _) if path == "api" => {
                let call = serde_json::from_reader(request.as_reader().take(MOST_BODY_BYTES));
                match call.map_err(Into::into).and_then(|call| self.api.answer(call)) {
                    Ok(answer) => reply(200, "application/json", &answer.to_string()),
                    Err(error) => {
                        let hint = hint_of(&error).unwrap_or_default();
                        reply(400, "text/plain", format!("{error:#} {hint}").trim_end())
                    }
                }
            }
            _ => reply(404, "text/plain", "There is no such page."),
        }
    }
}

fn reply(status: u16, kind: &str, body: &str) -> HttpReply {
    let headers = [
        ("Content-Type", &*format!("{kind}; charset=utf-8")),
        ("Content-Security-Policy", POLICY),
        ("X-Content-Type-Options", "nosniff"),
        ("Cross-Origin-Resource-Policy", "same-origin"),
        ("Referrer-Policy", "same-origin"),
        ("Cache-Control", "no-store"),
    ]
    .map(|(name, value)| Header::from_bytes(name, value).expect("the headers are ASCII"));
    headers
        .into_iter()
        .fold(Response::from_data(body).with_status_code(status), HttpReply::with_header)
}
