//! Testing a whole service: the questions, the cost, then the run.

use std::sync::{Arc, mpsc};

use anyhow::ensure;
use counterfoil_record::{Outcome, Status};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use tokio::sync::Notify;

use super::screen::{Confirm, Hint, Job, Move, Page, Questions, Screen, Waiting};
use super::widgets::{
    ACCENT, BAD, DOUBTFUL, Field, Form, GOOD, PLAIN, STRONG, Sheet, span, style_of,
};
use super::{Session, rpc_name};
use crate::commands::run::Args;
use crate::service::config::FILE;
use crate::service::{self, Event, Request};

pub(super) const TITLE: &str = "Test a whole service";

pub(super) fn questions(session: Arc<Session>) -> Questions {
    #[rustfmt::skip]
    let fields = vec![
        Field::value("Config", "config", "The file that `counterfoil init` wrote.").or(FILE),
        Field::value("Environment", "env", "One of the config's environments."),
        Field::value("Endpoints", "endpoint", "Names, with commas between them.").or("every endpoint"),
        Field::switch("Read-only", "read-only", "Run only the checks that sign nothing."),
        Field::value("Signing key", "key", "NAME.key, to sign the records with."),
        Field::words("More flags", "Any other flags of `counterfoil run`, such as --baseline DIR or --seal."),
    ];
    Questions::new(TITLE, Form::new(fields), move |form| {
        let args: Args = form.parse(&[])?;
        ensure!(
            !args.dry_run,
            "leave out --dry-run: the dashboard always shows the cost before it spends"
        );
        let (trial, request, session) = (args.request()?, args.request()?, session.clone());
        if request.read_only {
            return Ok(Move::open(Running::start(request, session)));
        }
        Ok(Move::open(Waiting::new(
            "Asking each endpoint for its price…",
            async move {
                let plan = trial.plan(&|_| {}, std::future::pending()).await?;
                let mut sheet = Sheet::default();
                sheet.text("This run signs payments. Go ahead?", STRONG);
                sheet.field("RPC", rpc_name(request.service.rpc_url.as_deref()));
                // The sum comes first, so that a long list cannot push it off the screen.
                plan.total().iter().for_each(|it| sheet.text(it, STRONG));
                sheet.gap();
                plan.rows().iter().for_each(|it| sheet.text(it, PLAIN));
                Ok(Confirm::new(sheet, move || {
                    Running::start(request, session)
                }))
            },
        )))
    })
}

struct Running {
    stage: String,
    /// Each endpoint that has ended, with its outcome.
    ended: Vec<(String, Outcome)>,
    endpoints: usize,
    news: mpsc::Receiver<(String, Option<Outcome>)>,
    job: Job<anyhow::Result<service::Outcome>>,
    stop: Arc<Notify>,
}

impl Running {
    fn start(request: Request, session: Arc<Session>) -> Self {
        let ((sender, news), stop) = (mpsc::channel(), Arc::new(Notify::new()));
        let (asked, endpoints) = (stop.clone(), request.service.endpoints.len());
        let job = Job::start(async move {
            let _turn = session.turns.take().await?;
            let tell = |event: Event<'_>| {
                let _ = sender.send(match event {
                    Event::Stage(stage) => (stage.to_owned(), None),
                    Event::Tested(name, it) => (name.to_owned(), Some(it.record.summary.outcome)),
                    Event::Failed(_) => return,
                });
            };
            let outcome = request
                .run(&tell, session.turns.closing_or(asked.notified()))
                .await?;
            let records = outcome
                .endpoints
                .iter()
                .filter_map(|it| it.report.record.clone());
            session.records.lock().await.extend(records.map(Into::into));
            Ok(outcome)
        });
        Self {
            stage: "starting".to_owned(),
            ended: Vec::new(),
            endpoints,
            news,
            job,
            stop,
        }
    }
}

impl Screen for Running {
    fn title(&self) -> String {
        TITLE.to_owned()
    }

    fn hints(&self) -> Vec<Hint> {
        vec![("s", "stop the run")]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let mut sheet = Sheet::default();
        sheet.styled_field("Running", &self.stage, ACCENT);
        sheet.field(
            "Endpoints",
            format!("{} of {} tested", self.ended.len(), self.endpoints),
        );
        sheet.gap();
        self.ended
            .iter()
            .rev()
            .for_each(|(name, outcome)| endpoint(&mut sheet, name, *outcome, ""));
        sheet.draw(frame, area);
    }

    fn key(&mut self, key: KeyEvent) -> Move {
        if key.code == KeyCode::Char('s') {
            self.stop.notify_one();
        }
        Move::Stay
    }

    fn update(&mut self) -> Move {
        for (text, outcome) in self.news.try_iter() {
            match outcome {
                Some(outcome) => self.ended.push((text, outcome)),
                None => self.stage = text,
            }
        }
        match self.job.take() {
            None => Move::Stay,
            Some(Ok(outcome)) => Move::Replace(Box::new(Page::new(TITLE, summary(&outcome)))),
            Some(Err(error)) => Move::Replace(Box::new(Page::error(&error))),
        }
    }

    fn is_busy(&self) -> bool {
        true
    }
}

fn summary(outcome: &service::Outcome) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.text(
        outcome.gate.to_string(),
        if outcome.gate.passed { GOOD } else { BAD },
    );
    outcome.site.iter().for_each(|it| sheet.field("Site", it));
    outcome
        .remarks()
        .iter()
        .for_each(|it| sheet.text(it, PLAIN));
    sheet.gap();
    for it in &outcome.endpoints {
        endpoint(
            &mut sheet,
            &it.name,
            it.report.outcome,
            &it.report.narrowed.join(", "),
        );
        for row in it
            .report
            .results
            .iter()
            .filter(|it| matches!(it.status, Status::Fail | Status::Error))
        {
            sheet.hang(
                span(
                    format!("  {:<6}{:<9}", row.status, row.id),
                    style_of(row.status),
                ),
                &row.detail,
                PLAIN,
            );
        }
    }
    sheet
}

fn endpoint(sheet: &mut Sheet, name: &str, outcome: Outcome, narrowed: &str) {
    let style = match outcome {
        Outcome::NonConformant => BAD,
        Outcome::Conformant if narrowed.is_empty() => GOOD,
        _ => DOUBTFUL,
    };
    let text = if narrowed.is_empty() {
        name.to_owned()
    } else {
        format!("{name} (narrowed: {narrowed})")
    };
    sheet.hang(span(format!("{outcome:<16}"), style), text, PLAIN);
}
