//! Accepts the server's connections, and drops those that keep it waiting.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use futures_util::future::select;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::sync::{Notify, Semaphore};

use super::memory_budget::{Client, REQUEST_TIMEOUT};

/// A client that stops reading for this long is dropped.
const STALL_TIMEOUT: Duration = Duration::from_secs(20);
/// How long replies that are under way may take, once the server has been told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);
/// Further ones wait to be accepted.
const MAX_CONNECTIONS: usize = 256;
/// The most of a request's head, and of a reply besides its atlas, that a connection holds.
const BUFFER_BYTES: usize = 64 << 10;
/// After a failure to accept, such as a lack of descriptors.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Serves `routes` on this thread until `shutdown` is notified.
pub fn serve(listener: TcpListener, routes: Router, shutdown: &Notify) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    socket2::SockRef::from(&listener).set_tcp_user_timeout(Some(STALL_TIMEOUT))?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let open = GracefulShutdown::new();
        select(Box::pin(accept(listener, routes, &open)), Box::pin(shutdown.notified())).await;
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, open.shutdown()).await;
        Ok(())
    })
}

async fn accept(listener: tokio::net::TcpListener, routes: Router, open: &GracefulShutdown) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(REQUEST_TIMEOUT).max_buf_size(BUFFER_BYTES);
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
            continue;
        };
        let client = Arc::new(Client::default());
        let service = TowerToHyperService::new(routes.clone().layer(Extension(client.clone())));
        let connection = open.watch(http.serve_connection(TokioIo::new(socket), service));
        tokio::spawn(async move {
            select(Box::pin(connection), Box::pin(client.evicted())).await;
            drop(place);
        });
    }
}
