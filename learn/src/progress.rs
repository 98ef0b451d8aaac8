//! The handle through which long work reports its progress, and through which it can be cancelled.

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
};

/// Shows or records what the work reports. Each interface has its own.
pub trait Observer: Send + Sync {
    /// A task of `length` units starts at `position`, which is above zero if the task is resumed.
    fn start_task(&self, label: &'static str, position: usize, length: usize) -> Box<dyn TaskObserver>;
    fn note(&self, text: &str);
    fn warning(&self, text: &str);
}

/// It is dropped when its task ends.
pub trait TaskObserver: Send + Sync {
    /// `detail` may be empty.
    fn update(&self, position: usize, detail: &str);
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("the work was cancelled")]
pub struct Cancelled;

/// Clones share their observer and their cancellation. The default handle reports nothing.
#[derive(Clone, Default)]
pub struct Progress {
    observer: Option<Arc<dyn Observer>>,
    is_cancelled: Arc<AtomicBool>,
}

impl Progress {
    pub fn new(observer: Arc<dyn Observer>) -> Self {
        Self { observer: Some(observer), ..Self::default() }
    }

    /// The work stops with [`Cancelled`] when it next reports progress.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_cancelled.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    pub fn note(&self, text: impl Display) {
        if let Some(observer) = &self.observer {
            observer.note(&text.to_string());
        }
    }

    pub fn warn(&self, text: impl Display) {
        if let Some(observer) = &self.observer {
            observer.warning(&text.to_string());
        }
    }

    pub fn task(&self, label: &'static str, length: usize) -> Task<'_> {
        self.resumed_task(label, 0, length)
    }

    pub fn resumed_task(&self, label: &'static str, position: usize, length: usize) -> Task<'_> {
        let observer = self.observer.as_ref().map(|observer| observer.start_task(label, position, length));
        Task { progress: self, observer, position: position.into() }
    }
}

/// One stage of the work, with a known length.
pub struct Task<'a> {
    progress: &'a Progress,
    observer: Option<Box<dyn TaskObserver>>,
    position: AtomicUsize,
}

impl Task<'_> {
    pub fn advance(&self, units: usize) -> Result<(), Cancelled> {
        self.update(self.position.fetch_add(units, Ordering::Relaxed) + units, "")
    }

    pub fn update(&self, position: usize, detail: &str) -> Result<(), Cancelled> {
        if let Some(observer) = &self.observer {
            observer.update(position, detail);
        }
        self.progress.check()
    }
}
