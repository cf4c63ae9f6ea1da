//! The loopback HTTP server: JSON-RPC, Friendbot and the history archive.

mod archive;
mod friendbot;
mod listener;
mod rough;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Json, Response};
use axum::routing::{get, post};
use tokio::net::TcpListener;
use tokio::sync::watch;

pub(crate) use listener::ca_pem;

use self::listener::Listener;
use self::rough::Roughness;
use crate::node::Node;
use crate::{Error, rpc};

const MAX_BODY_BYTES: usize = 512 * 1024;
/// How long a stalled client may delay [`Server::stop`].
const DRAIN_LIMIT: Duration = Duration::from_secs(5);

pub(crate) struct Urls {
    pub(crate) rpc: String,
    pub(crate) rpc_tls: String,
    pub(crate) friendbot: String,
    pub(crate) archive: String,
    pub(crate) steady_rpc: String,
    pub(crate) archive_mirrors: [String; 3],
}

/// Serves until it is stopped or dropped.
pub(crate) struct Server {
    pub(crate) urls: Arc<Urls>,
    pub(crate) roughness: Roughness,
    /// The serving task holds a receiver to its end, so this also tells when it is over.
    stopping: watch::Sender<bool>,
}

#[derive(Clone)]
struct App {
    node: Node,
    urls: Arc<Urls>,
    roughness: Roughness,
}

impl Server {
    pub(crate) async fn start(port: u16, node: Node) -> Result<Self, Error> {
        let cannot_listen = |source| Error::Listen { port, source };
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let socket = socket.map_err(cannot_listen)?;
        let address = socket.local_addr().map_err(cannot_listen)?;
        let urls = Arc::new(Urls {
            rpc: format!("http://{address}"),
            rpc_tls: format!("https://{address}"),
            friendbot: format!("http://{address}/friendbot"),
            archive: format!("http://{address}/archive"),
            steady_rpc: format!("http://{address}/steady"),
            archive_mirrors: [1, 2, 3].map(|n| format!("http://{address}/mirror/{n}")),
        });
        let roughness = Roughness::default();
        let router = Router::new()
            .route("/", post(json_rpc))
            .route("/steady", post(steady_rpc))
            .route("/mirror/{n}/{*path}", get(archive::mirrored_file))
            .route("/friendbot", get(friendbot::fund).post(friendbot::fund))
            .route("/friendbot/", get(friendbot::fund).post(friendbot::fund))
            .route("/archive/{*path}", get(archive::file))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .with_state(App {
                node,
                urls: Arc::clone(&urls),
                roughness: roughness.clone(),
            });

        let (stopping, running) = watch::channel(false);
        let mut signal = running.clone();
        let serving = axum::serve(Listener::new(socket), router)
            .with_graceful_shutdown(async move { drop(signal.wait_for(|&stop| stop).await) });
        tokio::spawn(async move {
            let _ = serving.await;
            drop(running);
        });
        Ok(Self {
            urls,
            roughness,
            stopping,
        })
    }

    pub(crate) async fn stop(&self) {
        self.stopping.send_replace(true);
        let _ = tokio::time::timeout(DRAIN_LIMIT, self.stopping.closed()).await;
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (StatusCode::SERVICE_UNAVAILABLE, self.to_string()).into_response()
    }
}

async fn steady_rpc(
    State(app): State<App>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Error> {
    json_rpc(
        State(App {
            roughness: Roughness::default(),
            ..app
        }),
        headers,
        body,
    )
    .await
}

async fn json_rpc(
    State(app): State<App>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Error> {
    let content_type = headers.get(header::CONTENT_TYPE);
    let media_type = content_type.and_then(|value| value.to_str().ok()?.split(';').next());
    if !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json")) {
        let complaint = "content-type must be application/json";
        return Ok((StatusCode::UNSUPPORTED_MEDIA_TYPE, complaint).into_response());
    }
    let request = match serde_json::from_slice(&body) {
        Ok(request) => request,
        Err(error) => {
            // The status that stellar-rpc gives, odd as it is.
            let complaint = format!("the request is not JSON: {error}");
            return Ok((StatusCode::INTERNAL_SERVER_ERROR, complaint).into_response());
        }
    };
    if let Some(trouble) = app
        .roughness
        .with(|it| it.trouble(&request, app.node.latest()))
        .flatten()
    {
        return Ok(trouble);
    }
    let job = move |chain: &mut _| rpc::answer(chain, &app.urls, request);
    Ok(match app.node.run(job).await? {
        Some(mut answer) => {
            app.roughness.with(|it| it.lag(&mut answer));
            Json(answer).into_response()
        }
        None => StatusCode::NO_CONTENT.into_response(),
    })
}
