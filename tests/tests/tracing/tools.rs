//! The hook for tools.

use polykern::trace::{self, Counter, Event, Tool, attach};
use polykern_tests::{asynchronous, on_every_queue};
use std::sync::{Arc, Mutex};

const LABEL: &str = "seen by a tool";

#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    fn note(&self, mark: char, event: &Event<'_>) {
        if event.label == LABEL {
            let verb = event.to_string().split(' ').next().unwrap().to_owned();
            self.0.lock().unwrap().push(format!("{mark}{verb}"));
        }
    }
}

impl Tool for Notes {
    fn begin(&self, event: &Event<'_>) {
        self.note('+', event);
    }

    fn end(&self, event: &Event<'_>) {
        self.note('-', event);
    }
}

#[test]
fn events_nest_and_a_tool_sees_both_ends_or_neither() {
    on_every_queue(|queue| {
        let x = queue.upload(LABEL, &[1, 2, 3])?;
        let (notes, earlier) = (Notes::default(), trace::range(LABEL));
        let attached = attach(notes.clone());
        drop(earlier);
        let range = trace::range(LABEL);
        queue.download(&x)?;
        drop(attached);
        queue.download(&x)?;
        drop(range);
        assert_eq!(notes.0.lock().unwrap().join(" "), "+range +copy +wait -wait -copy -range");
        Ok(())
    });
}

#[test]
fn a_tool_that_panics_harms_neither_the_work_nor_other_tools() {
    let queue = asynchronous();
    let _attached = attach(|event: &Event| assert_ne!(event.label, "makes a tool panic"));
    let counter = Counter::on(&queue);
    let x = queue.upload("makes a tool panic", &[1, 2, 3]).unwrap();
    assert_eq!(queue.download(&x).unwrap(), [1, 2, 3]);
    assert_eq!(counter.counts().transfers(), 2);
}
