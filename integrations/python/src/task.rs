//! Work in the background, while the calling thread looks after signals and progress.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use snowlay::{Interrupt, Stage};

use crate::failure::Outcome;

const HEARTBEAT: Duration = Duration::from_millis(50);
/// How long stopped work is waited for. After that it winds down unwatched.
const GRACE: Duration = Duration::from_millis(500);

/// The share of the work that is done, and what is going on.
#[derive(Default)]
pub struct Status(Mutex<(f64, String)>);

impl Status {
    /// Stages may repeat, but the share never goes back.
    pub fn set(&self, share: f64, activity: &str) {
        let mut status = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *status = (status.0.max(share), activity.to_owned());
    }

    pub fn enter(&self, stage: Stage) {
        let (percent, activity) = stage.progress();
        self.set(percent as f64 / 100.0, activity);
    }

    fn get(&self) -> (f64, String) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Does the work without the GIL. An exception from a signal's handler or from `progress` stops it.
///
/// The work has threads of its own, so it also runs in a process that was forked after an earlier call.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    threads: Option<usize>,
    progress: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&Status) -> Outcome<T> + Send + 'static,
) -> PyResult<T> {
    let (interrupt, status, (sender, mut receiver)) = (Interrupt::default(), Arc::new(Status::default()), channel());
    let shared = (interrupt.clone(), Arc::clone(&status));
    std::thread::Builder::new().spawn(move || {
        let (interrupt, status) = shared;
        _ = sender.send(interrupt.run(threads, || work(&status)));
        // Otherwise Blender or a notebook would keep the peak of its largest run for good.
        // SAFETY: it may be called at any time, and touches only memory that is free.
        unsafe { libmimalloc_sys::mi_collect(true) };
    })?;
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    let tell = || progress.map(|progress| progress.call1(status.get())).transpose();
    loop {
        match wait(HEARTBEAT) {
            Ok(Ok(Some(outcome))) => return Ok(outcome?),
            Ok(Ok(None)) => return Err(PyKeyboardInterrupt::new_err(())),
            Ok(Err(error)) => return Err(PyRuntimeError::new_err(format!("cannot start threads: {error}"))),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("the run met a fault in snowlay"));
            }
            Err(RecvTimeoutError::Timeout) => {
                if let Err(exception) = py.check_signals().and_then(|()| tell()) {
                    interrupt.trigger();
                    _ = wait(GRACE);
                    return Err(exception);
                }
            }
        }
    }
}
