//! Carries progress, notes and warnings from the work's threads to the thread that called from Python.

use std::{
    fmt::Debug,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
        mpsc::Sender,
    },
};

use engine::{Observer, TaskObserver};
use pyo3::prelude::*;
use tracing::{Level, Subscriber, field::Field};
use tracing_subscriber::layer::{Context, Layer};

pub enum Event {
    StartTask { task: usize, label: &'static str, position: usize, length: usize },
    UpdateTask { task: usize, position: usize, detail: String },
    EndTask { task: usize },
    Note(String),
    Warning(String),
    End,
}

impl Event {
    pub fn tell(self, listener: &Bound<PyAny>) -> PyResult<()> {
        match self {
            Self::StartTask { task, label, position, length } => {
                listener.call_method1("start_task", (task, label, position, length))
            }
            Self::UpdateTask { task, position, detail } => {
                listener.call_method1("update_task", (task, position, detail))
            }
            Self::EndTask { task } => listener.call_method1("end_task", (task,)),
            Self::Note(text) => listener.call_method1("note", (text,)),
            Self::Warning(text) => listener.call_method1("warning", (text,)),
            Self::End => return Ok(()),
        }
        .map(drop)
    }
}

#[derive(Clone)]
pub struct Events {
    sender: Sender<Event>,
    tasks: Arc<AtomicUsize>,
}

impl Events {
    pub fn new(sender: Sender<Event>) -> Self {
        Self { sender, tasks: Arc::default() }
    }

    /// After Ctrl-C nobody listens, and the event is lost.
    fn send(&self, event: Event) {
        self.sender.send(event).ok();
    }

    /// Sends [`Event::End`] when it is dropped, as it is in a panic too.
    pub fn on_end(&self) -> Scope {
        Scope { events: self.clone(), task: None }
    }
}

/// A task, or the whole work.
pub struct Scope {
    events: Events,
    task: Option<usize>,
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.events.send(self.task.map_or(Event::End, |task| Event::EndTask { task }));
    }
}

impl TaskObserver for Scope {
    fn update(&self, position: usize, detail: &str) {
        if let Some(task) = self.task {
            self.events.send(Event::UpdateTask { task, position, detail: detail.into() });
        }
    }
}

impl Observer for Events {
    fn start_task(&self, label: &'static str, position: usize, length: usize) -> Box<dyn TaskObserver> {
        let task = self.tasks.fetch_add(1, Ordering::Relaxed);
        self.send(Event::StartTask { task, label, position, length });
        Box::new(Scope { events: self.clone(), task: Some(task) })
    }

    fn note(&self, text: &str) {
        self.send(Event::Note(text.into()));
    }

    fn warning(&self, text: &str) {
        self.send(Event::Warning(text.into()));
    }
}

/// Other crates' logs are left out, since they could hold a key or a password.
impl<S: Subscriber> Layer<S> for Events {
    fn on_event(&self, event: &tracing::Event, _: Context<S>) {
        let level = *event.metadata().level();
        if event.metadata().target().starts_with("floodcast") && level <= Level::INFO {
            let kind = if level == Level::INFO { Event::Note } else { Event::Warning };
            event.record(&mut |field: &Field, value: &dyn Debug| {
                if field.name() == "message" {
                    self.send(kind(format!("{value:?}")));
                }
            });
        }
    }
}
