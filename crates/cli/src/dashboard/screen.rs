//! What a screen is, and three that only read, wait or ask.

use futures::FutureExt;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use tokio::task::JoinHandle;

use super::widgets::{BAD, FAINT, Form, Pager, Sheet};

/// A key and what it does.
pub(super) type Hint = (&'static str, &'static str);

pub(super) const BACK: Hint = ("Esc", "back");

/// One entry of the dashboard's stack. Only the top one is drawn and gets keys.
pub(super) trait Screen: Send {
    fn title(&self) -> String;

    fn hints(&self) -> Vec<Hint>;

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect);

    fn key(&mut self, key: KeyEvent) -> Move;

    fn paste(&mut self, _text: &str) {}

    /// Takes in what has happened in the background. It is called before each drawing.
    fn update(&mut self) -> Move {
        Move::Stay
    }

    /// Whether something is happening in the background.
    fn is_busy(&self) -> bool {
        false
    }
}

pub(super) enum Move {
    Stay,
    Open(Box<dyn Screen>),
    Replace(Box<dyn Screen>),
    Back,
}

impl Move {
    pub(super) fn open(screen: impl Screen + 'static) -> Self {
        Self::Open(Box::new(screen))
    }
}

/// Whether a key leaves a screen that takes no typing.
pub(super) fn leaves(key: KeyEvent) -> bool {
    matches!(key.code, KeyCode::Esc | KeyCode::Char('q'))
}

/// Work in the background. Dropping it drops the work.
pub(super) struct Job<T>(Option<JoinHandle<T>>);

impl<T: Send + 'static> Job<T> {
    pub(super) fn start(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Some(tokio::spawn(work)))
    }

    /// The result, once.
    pub(super) fn take(&mut self) -> Option<T> {
        let result = self.0.as_mut()?.now_or_never()?;
        self.0 = None;
        result.ok()
    }

    pub(super) fn is_running(&self) -> bool {
        self.0.is_some()
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.0.iter().for_each(JoinHandle::abort);
    }
}

/// Something to read.
pub(super) struct Page {
    title: String,
    pager: Pager,
}

impl Page {
    pub(super) fn new(title: impl Into<String>, sheet: Sheet) -> Self {
        Self {
            title: title.into(),
            pager: Pager::new(sheet),
        }
    }

    pub(super) fn error(error: &anyhow::Error) -> Self {
        let mut sheet = Sheet::default();
        let message = format!("{error:#}");
        message.lines().for_each(|line| sheet.text(line, BAD));
        Self::new("Error", sheet)
    }
}

impl Screen for Page {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn hints(&self) -> Vec<Hint> {
        vec![("↑↓", "scroll"), BACK]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        self.pager.draw(frame, area);
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        self.pager.key(key.code);
        if leaves(key) { Move::Back } else { Move::Stay }
    }
}

/// Stands in for a screen that takes time to make.
pub(super) struct Waiting {
    message: &'static str,
    job: Job<anyhow::Result<Box<dyn Screen>>>,
}

impl Waiting {
    pub(super) fn new<S: Screen + 'static>(
        message: &'static str,
        next: impl Future<Output = anyhow::Result<S>> + Send + 'static,
    ) -> Self {
        let job = Job::start(async { Ok(Box::new(next.await?) as Box<dyn Screen>) });
        Self { message, job }
    }
}

impl Screen for Waiting {
    fn title(&self) -> String {
        "Working".to_owned()
    }

    fn hints(&self) -> Vec<Hint> {
        vec![BACK]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        frame.render_widget(super::widgets::span(self.message, FAINT), area);
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        if leaves(key) { Move::Back } else { Move::Stay }
    }

    fn update(&mut self) -> Move {
        match self.job.take() {
            None => Move::Stay,
            Some(Ok(next)) => Move::Replace(next),
            Some(Err(error)) => Move::Replace(Box::new(Page::error(&error))),
        }
    }

    fn is_busy(&self) -> bool {
        true
    }
}

/// A question. Only `y` agrees, so that one Enter too many spends nothing.
pub(super) struct Confirm {
    page: Page,
    agreed: Option<Box<dyn FnOnce() -> Box<dyn Screen> + Send>>,
}

impl Confirm {
    pub(super) fn new<S: Screen + 'static>(
        question: Sheet,
        agreed: impl FnOnce() -> S + Send + 'static,
    ) -> Self {
        Self {
            page: Page::new("Confirm", question),
            agreed: Some(Box::new(|| Box::new(agreed()))),
        }
    }
}

impl Screen for Confirm {
    fn title(&self) -> String {
        self.page.title()
    }

    fn hints(&self) -> Vec<Hint> {
        vec![("y", "yes"), ("n", "no")]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        self.page.draw(frame, area);
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        match key.code {
            KeyCode::Char('y' | 'Y') => {
                let agreed = self.agreed.take();
                agreed.map_or(Move::Stay, |agreed| Move::Replace(agreed()))
            }
            KeyCode::Char('n' | 'N') => Move::Back,
            _ => self.page.key(key),
        }
    }
}

/// A form, and what Enter does with it.
pub(super) struct Questions {
    title: String,
    form: Form,
    submit: Box<Submit>,
}

type Submit = dyn Fn(&Form) -> anyhow::Result<Move> + Send;

impl Questions {
    pub(super) fn new(
        title: impl Into<String>,
        form: Form,
        submit: impl Fn(&Form) -> anyhow::Result<Move> + Send + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            form,
            submit: Box::new(submit),
        }
    }
}

impl Screen for Questions {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn hints(&self) -> Vec<Hint> {
        vec![("↑↓", "field"), ("Space", "switch"), ("Enter", "go"), BACK]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        self.form.draw(frame, area);
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        match key.code {
            KeyCode::Esc => return Move::Back,
            KeyCode::Enter => match (self.submit)(&self.form) {
                Ok(next) => return next,
                Err(error) => self.form.refuse(&error),
            },
            _ => self.form.key(key),
        }
        Move::Stay
    }

    fn paste(&mut self, text: &str) {
        self.form.insert(text);
    }
}
