//! A run as it goes, and the evidence behind each verdict once it has ended.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use counterfoil_checks::buyer::Purchase;
use counterfoil_checks::retry::check_of;
use counterfoil_checks::{Check, catalogue};
use counterfoil_record::{CheckResult, Outcome, Record, Status, Suite};
use counterfoil_report::transcript;
use counterfoil_runner::{Config, Progress};
use futures::FutureExt;
use futures::future::BoxFuture;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use tokio::sync::Notify;

use super::screen::{BACK, Hint, Job, Move, Page, Screen, leaves};
use super::widgets::{
    ACCENT, BAD, Browser, DOUBTFUL, FAINT, GOOD, PLAIN, STRONG, Sheet, span, style_of,
};
use super::{Session, setup, verify};
use crate::commands::suite::results::{counts, qualifiers};
use crate::commands::{buyer, checks, retry};
use crate::runs::{Finished, execute};

pub(super) struct Results {
    title: &'static str,
    rows: Vec<(&'static Check, Option<CheckResult>)>,
    stage: String,
    news: mpsc::Receiver<News>,
    job: Job<anyhow::Result<Finished>>,
    stop: Arc<Notify>,
    finished: Option<Finished>,
    rpc_url: Option<String>,
    browser: Browser,
}

enum News {
    Stage(String),
    Verdict(CheckResult),
}

impl Results {
    pub(super) fn of_service(config: Config, out: Option<PathBuf>, session: &Arc<Session>) -> Self {
        let (only, rpc_url) = (config.options.only.clone(), config.rpc_url.clone());
        let mut results = Self::start(Some(config.suite), session, |news, stop| {
            let tell = move |progress: Progress<'_>| {
                let _ = news.send(match progress {
                    Progress::Stage(stage) => News::Stage(stage.to_owned()),
                    Progress::Verdict(verdict) => News::Verdict(verdict.clone()),
                    _ => return,
                });
            };
            execute(config, out, tell, stop)
        });
        results.select(&only);
        results.rpc_url = rpc_url;
        results
    }

    pub(super) fn of_client(args: retry::TestArgs, session: &Arc<Session>) -> Self {
        let mut results = Self::start(Some(Suite::Retry), session, |_, stop| {
            retry::quietly(args, stop)
        });
        results.stage = "the modes run side by side, and are judged together".to_owned();
        results
    }

    pub(super) fn of_buyer(args: buyer::TestArgs, session: &Arc<Session>) -> Self {
        let only = args.only().to_vec();
        let mut results = Self::start(None, session, |news, stop| async move {
            let tell = |verdict| drop(news.send(News::Verdict(verdict)));
            Ok(buyer::quietly(&args, tell, stop).await?.finished)
        });
        results.select(&only);
        results.stage = "the client meets each paywall".to_owned();
        results
    }

    /// Keeps the rows of these checks, or all if there are none.
    fn select(&mut self, only: &[String]) {
        let named = |check: &Check| {
            only.iter()
                .any(|id| id.trim().eq_ignore_ascii_case(&check.id))
        };
        self.rows
            .retain(|(check, _)| only.is_empty() || named(check));
    }

    /// With no suite, it is a buyer run.
    fn start<F: Future<Output = anyhow::Result<Finished>> + Send + 'static>(
        suite: Option<Suite>,
        session: &Arc<Session>,
        run: impl FnOnce(mpsc::Sender<News>, BoxFuture<'static, ()>) -> F,
    ) -> Self {
        let (sender, news) = mpsc::channel();
        let (stop, session) = (Arc::new(Notify::new()), session.clone());
        let (asked, quitting) = (stop.clone(), session.clone());
        let stopped = async move { quitting.turns.closing_or(asked.notified()).await };
        let run = run(sender, stopped.boxed());
        let job = Job::start(async move {
            let _turn = session.turns.take().await?;
            let finished = run.await?;
            session.records.lock().await.push(finished.path.clone());
            Ok(finished)
        });
        let checks = catalogue()
            .iter()
            .filter(|it| suite.map_or(it.is_of_buyer(), |suite| it.is_in(suite)));
        let mut rows: Vec<_> = checks.map(|check| (*check, None)).collect();
        rows.sort_by_key(|(check, _)| check.id);
        Self {
            title: suite.map_or(setup::BUYER_TITLE, setup::title),
            rows,
            stage: "starting".to_owned(),
            news,
            job,
            stop,
            finished: None,
            rpc_url: None,
            browser: Browser::default(),
        }
    }

    fn finish(&mut self, finished: Finished) {
        for (check, verdict) in &mut self.rows {
            *verdict = finished.record.check(&check.id).cloned();
        }
        self.finished = Some(finished);
        let mut worst_first = [Status::Fail, Status::Error, Status::Warn].into_iter();
        let first_with =
            |status| (0..self.rows.len()).find(|row| self.status(*row) == Some(status));
        if let Some(row) = worst_first.find_map(first_with) {
            self.browser.select(row);
        }
    }

    fn status(&self, row: usize) -> Option<Status> {
        self.rows[row].1.as_ref().map(|verdict| verdict.status)
    }

    fn select_next_problem(&mut self) {
        let (count, from) = (self.rows.len(), self.browser.selected());
        let mut later = (1..=count).map(|step| (from + step) % count);
        let is_problem = |it| matches!(it, Some(Status::Fail | Status::Warn | Status::Error));
        if let Some(row) = later.find(|row| is_problem(self.status(*row))) {
            self.browser.select(row);
        }
    }

    fn summary(&self) -> Sheet {
        let mut sheet = Sheet::default();
        let Some(Finished { record, path }) = &self.finished else {
            let judged = self.rows.iter().filter(|(_, it)| it.is_some()).count();
            sheet.styled_field("Running", &self.stage, ACCENT);
            sheet.field("Checks", format!("{judged} of {} judged", self.rows.len()));
            sheet.field("Record", "kept up to date before each payment");
            return sheet;
        };
        let style = match record.summary.outcome {
            Outcome::NonConformant => BAD,
            Outcome::Conformant if record.summary.narrowed.is_empty() => GOOD,
            _ => DOUBTFUL,
        };
        let outcome = format!("{}{}", record.summary.outcome, qualifiers(record));
        sheet.styled_field("Outcome", outcome, style);
        sheet.field(
            "Checks",
            format!("{}. A pass is not an audit.", counts(record)),
        );
        sheet.field("Record", path.to_string_lossy());
        sheet
    }

    /// The selected check. With `whole`, the exchanges behind it too.
    fn describe(&self, whole: bool) -> Sheet {
        let mut sheet = Sheet::default();
        let Some((check, verdict)) = self.rows.get(self.browser.selected()) else {
            return sheet;
        };
        let Some(verdict) = verdict else {
            sheet.field("Waiting", check.summary);
            return sheet;
        };
        let cause = verdict.error_kind.map(|kind| format!("{kind}: "));
        let label = span(format!("{:<12}", verdict.status), style_of(verdict.status));
        sheet.hang(label, cause.unwrap_or_default() + &verdict.detail, PLAIN);
        for (label, value) in [
            ("Expected", &verdict.expected),
            ("Actual", &verdict.actual),
            ("Transaction", &verdict.reference),
        ] {
            value.iter().for_each(|value| sheet.field(label, value));
        }
        if matches!(verdict.status, Status::Fail | Status::Warn) {
            sheet.field("Fix", check.fix);
        }
        for (label, text) in checks::facts(check) {
            if whole && matches!(label, "Check" | "Clause") {
                sheet.field(label, text);
            }
        }
        if let (true, Some(Finished { record, .. })) = (whole, &self.finished) {
            for listing in transcript(record, verdict) {
                sheet.gap();
                listing
                    .iter()
                    .for_each(|line| exchange_line(&mut sheet, line));
            }
            client_output(&mut sheet, record, check);
        }
        sheet
    }
}

/// What a client printed in a check's mode, or in the clean control if it got no further.
fn client_output(sheet: &mut Sheet, record: &Record, check: &Check) {
    let attempts = || record.retry.iter().flat_map(|retry| &retry.attempts);
    let own = attempts().rfind(|it| check.id == check_of(it.mode).id);
    let output = own.or(attempts().next()).and_then(|it| it.output.as_ref());
    let purchases = || record.readings.iter().filter_map(Purchase::read);
    let purchase = purchases()
        .rfind(|it| it.0.check() == check.id)
        .or(purchases().next());
    let output = output.cloned().or(purchase.and_then(|it| it.1.output));
    if let Some(output) = output.filter(|it| !it.stderr.trim().is_empty()) {
        sheet.gap();
        exchange_line(sheet, "* the client's stderr");
        for line in output.stderr.lines() {
            exchange_line(sheet, &format!("< {line}"));
        }
    }
}

/// A line that wraps stays to the right of its mark, so a body cannot pose as a request.
fn exchange_line(sheet: &mut Sheet, line: &str) {
    let (mark, text) = line.split_at_checked(2).unwrap_or((line, ""));
    let style = match mark.trim_end() {
        "*" => STRONG,
        ">" => FAINT,
        _ => PLAIN,
    };
    sheet.hang(span(mark, ACCENT), text, style);
}

impl Screen for Results {
    fn title(&self) -> String {
        self.title.to_owned()
    }

    fn hints(&self) -> Vec<Hint> {
        match self.finished {
            None => vec![("↑↓", "move"), ("s", "stop the run")],
            Some(_) => {
                let problem = ("n", "next problem");
                vec![
                    ("↑↓", "move"),
                    ("Enter", "evidence"),
                    problem,
                    ("v", "verify"),
                    BACK,
                ]
            }
        }
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let summary = self.summary();
        let height = Constraint::Length(summary.lines(area.width).len().min(5) as u16);
        let [top, rest] = Layout::vertical([height, Constraint::Fill(1)])
            .spacing(1)
            .areas(area);
        summary.draw(frame, top);
        let rows = self.rows.iter().map(|(check, verdict)| {
            let (status, style) = match verdict.as_ref().map(|it| it.status) {
                Some(Status::Skip) => (span("SKIP ", FAINT), FAINT),
                Some(status) => (span(format!("{status:<5}"), style_of(status)), PLAIN),
                None => (span("·    ", FAINT), FAINT),
            };
            Line::from(vec![
                status,
                span(format!(" {:<9}{}", check.id, check.name), style),
            ])
        });
        let preview = self.describe(false);
        self.browser.draw(frame, rest, rows.collect(), &preview);
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        match (key.code, &self.finished) {
            (KeyCode::Char('s'), None) => self.stop.notify_one(),
            (KeyCode::Char('n'), _) => self.select_next_problem(),
            (KeyCode::Char('v'), Some(Finished { record, path })) => {
                if record.run.is_buyer() {
                    return Move::open(verify::of_own_seal(path, record));
                }
                let sandbox = self.rpc_url.as_deref().filter(|_| record.run.sandbox);
                return Move::open(verify::questions(Some(path), sandbox));
            }
            (KeyCode::Enter, Some(_)) => {
                if let Some((check, _)) = self.rows.get(self.browser.selected()) {
                    let title = format!("{} {}", check.id, check.name);
                    return Move::open(Page::new(title, self.describe(true)));
                }
            }
            (_, Some(_)) if leaves(key) => return Move::Back,
            (code, _) => self.browser.key(code),
        }
        Move::Stay
    }

    fn update(&mut self) -> Move {
        // The result is taken first: news that came before it must not overwrite it later.
        let result = self.job.take();
        for news in self.news.try_iter() {
            match news {
                News::Stage(stage) => self.stage = stage,
                News::Verdict(new) => {
                    if let Some((_, verdict)) = self.rows.iter_mut().find(|it| new.id == it.0.id) {
                        *verdict = Some(new);
                    }
                }
            }
        }
        match result {
            Some(Ok(finished)) => self.finish(finished),
            Some(Err(error)) => return Move::Replace(Box::new(Page::error(&error))),
            None => {}
        }
        Move::Stay
    }

    fn is_busy(&self) -> bool {
        self.job.is_running()
    }
}
