//! Accepts connections, with limits that stop slow clients from exhausting the server.

use std::{pin::pin, time::Duration};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    time::{sleep, timeout},
};

/// The time limit for reading a request's headers. The body has the same limit again.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);
pub const RESPONSE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: usize = 32 * 1024;
const MAX_CONNECTIONS: usize = 4096;
/// After this time, a connection finishes its current request and closes, so that a client that never reads cannot
/// keep it open.
const MAX_CONNECTION_AGE: Duration = Duration::from_mins(5);
const BUSY_RESPONSE: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 5\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/// Serves until `stop` resolves and the requests in flight have been answered.
pub async fn run(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    // Each connection holds a receiver of this channel, so the receiver count is the number of open connections.
    let (stopping, mut stop) = (watch::Sender::new(()), pin!(stop));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => break,
        };
        match accepted {
            Ok((stream, _)) if stopping.receiver_count() >= MAX_CONNECTIONS => {
                tokio::spawn(async move {
                    stream.writable().await.and_then(|()| stream.try_write(BUSY_RESPONSE))
                });
            }
            Ok((stream, _)) => {
                tokio::spawn(serve_connection(stream, router.clone(), stopping.subscribe()));
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
    drop(listener);
    stopping.send_replace(());
    stopping.closed().await;
}

async fn serve_connection(stream: TcpStream, router: Router, mut stopping: watch::Receiver<()>) {
    let (_, mut builder) = (stream.set_nodelay(true), http1::Builder::new());
    builder.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let mut connection =
        pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        _ = timeout(MAX_CONNECTION_AGE, stopping.changed()) => connection.as_mut().graceful_shutdown(),
    }
    let _ = timeout(RESPONSE_TIMEOUT + READ_TIMEOUT, connection).await;
}
