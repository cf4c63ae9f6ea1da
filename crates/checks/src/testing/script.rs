//! The steps of a run, in a form that a row can change before anything is signed.

use counterfoil_record::{ErrorKind, Obstacle, Options, Record, Suite};
use serde::Serialize;
use serde_json::Value;

use super::{End, PATH, Pay, Probe, Recorder, Reply};
use crate::{CheckId, find};

/// How one suite's steps look on the wire.
pub(crate) trait Protocol: Sized {
    const SUITE: Suite;

    /// A run against a correct target, in which `check` applies.
    fn sound(check: CheckId) -> Script<Self>;

    /// Writes one step's evidence, usually through [`Recorder::play`].
    fn write(script: &Script<Self>, step: &Step, recorder: &mut Recorder);
}

/// One request and its replies, or one reading.
#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) check: CheckId,
    pub(crate) label: &'static str,
    pub(crate) path: &'static str,
    pub(crate) pay: Option<Pay>,
    /// The probe whose payment it sends again.
    pub(crate) repeats: Option<Probe>,
    /// Changes the protocol's message around the payment.
    pub(crate) edit: fn(&mut Value),
    /// The answer to the request for fresh terms, where it is not the usual one.
    pub(crate) challenge: Option<Reply>,
    /// The request is sent once for each.
    pub(crate) replies: Vec<Reply>,
    pub(crate) reading: Option<Value>,
}

pub(crate) struct Script<P> {
    /// The check under test. A bare label names one of its probes.
    pub(crate) check: CheckId,
    pub(crate) protocol: P,
    pub(crate) options: Options,
    pub(crate) steps: Vec<Step>,
    /// The checks whose steps are played: the one under test, those that it builds on, and those
    /// that a row touches.
    played: Vec<CheckId>,
    obstacles: Vec<Obstacle>,
}

impl<P: Protocol> Script<P> {
    pub(crate) fn new(check: CheckId, protocol: P) -> Self {
        Self {
            check,
            protocol,
            options: Options::default(),
            steps: Vec::new(),
            played: Vec::new(),
            obstacles: Vec::new(),
        }
    }

    /// The record of a sound run after a change.
    pub(crate) fn changed(check: CheckId, change: impl FnOnce(&mut Self)) -> Record {
        let mut script = P::sound(check);
        script.played.clear();
        script.include(check);
        change(&mut script);
        script.record()
    }

    /// Appends a step.
    pub(crate) fn add(&mut self, check: CheckId, label: &'static str) -> &mut Step {
        self.include(check);
        self.steps.push(Step {
            check,
            label,
            path: PATH,
            pay: None,
            repeats: None,
            edit: |_| (),
            challenge: None,
            replies: Vec::new(),
            reading: None,
        });
        self.steps.last_mut().unwrap()
    }

    /// Appends the variants of an unpaid request, which all get this refusal.
    pub(crate) fn add_variants(&mut self, check: CheckId, refusal: Reply) {
        use crate::paywall::probe::{BROWSER, HEAD, PATHS};
        for label in [BROWSER, HEAD].into_iter().chain(PATHS) {
            self.add(check, label).gets(refusal.clone());
        }
    }

    /// Appends what a stock client's check reads from a seller with no CORS.
    pub(crate) fn add_stock_client(&mut self, check: CheckId, refusal: Reply) {
        use crate::paywall::{HeaderSize, probe};
        self.add(check, probe::HEADER_SIZE)
            .reads(HeaderSize { bytes: 900 });
        self.add(check, probe::CROSS_ORIGIN).gets(refusal);
    }

    /// The last step of one of this check's probes.
    pub(crate) fn probe(&mut self, label: &str) -> &mut Step {
        self.of(self.check, label)
    }

    /// The first step of one of this check's probes.
    pub(crate) fn first(&mut self, label: &str) -> &mut Step {
        let (check, mut steps) = (self.check, self.steps.iter_mut());
        let step = steps.find(|it| it.check == check && it.label == label);
        step.expect("the probe is in the script")
    }

    /// The last step of another check's probe.
    pub(crate) fn of(&mut self, check: CheckId, label: &str) -> &mut Step {
        self.include(check);
        let mut steps = self.steps.iter_mut();
        let step = steps.rfind(|it| it.check == check && it.label == label);
        step.expect("the probe is in the script")
    }

    /// Leaves out one of this check's probes.
    pub(crate) fn without(&mut self, label: &str) -> &mut Self {
        self.probe(label);
        let check = self.check;
        (self.steps).retain(|it| it.check != check || it.label != label);
        self
    }

    /// Records that something on the tester's side stopped this check.
    pub(crate) fn obstacle(&mut self, kind: ErrorKind, detail: &str) {
        self.obstacles.push(Obstacle {
            check: self.check.to_string(),
            kind,
            detail: detail.to_owned(),
        });
    }

    /// Plays another check's steps too.
    pub(crate) fn include(&mut self, check: CheckId) {
        let entry = find(&check).filter(|it| it.suites.contains(&P::SUITE));
        if let Some(entry) = entry.filter(|_| !self.played.contains(&check)) {
            self.played.push(check);
            entry.needs.iter().for_each(|need| self.include(need.id()));
        }
    }

    pub(crate) fn record(&self) -> Record {
        let options = Options {
            only: self.played.iter().map(ToString::to_string).collect(),
            ..self.options.clone()
        };
        let can_pay = !(options.read_only || options.keyless);
        let mut recorder = Recorder::new(P::SUITE, options);
        for step in &self.steps {
            if self.played.contains(&step.check) && (can_pay || step.pay.is_none()) {
                P::write(self, step, &mut recorder);
            }
        }
        recorder.record.obstacles.clone_from(&self.obstacles);
        recorder.record
    }
}

impl Step {
    pub(crate) fn at(&mut self, path: &'static str) -> &mut Self {
        self.path = path;
        self
    }

    pub(crate) fn pays(&mut self, pay: Pay) -> &mut Self {
        self.pay = Some(pay);
        self
    }

    pub(crate) fn repeats(&mut self, check: CheckId, label: &'static str) -> &mut Self {
        self.repeats = Some((check, label));
        self
    }

    pub(crate) fn edits(&mut self, edit: fn(&mut Value)) -> &mut Self {
        self.edit = edit;
        self
    }

    pub(crate) fn gets(&mut self, reply: Reply) -> &mut Self {
        self.gets_each([reply])
    }

    pub(crate) fn gets_each(&mut self, replies: impl Into<Vec<Reply>>) -> &mut Self {
        self.replies = replies.into();
        self
    }

    pub(crate) fn ends(&mut self, end: End) -> &mut Self {
        self.payment().end = end;
        self
    }

    /// Makes it a reading, and nothing else.
    pub(crate) fn reads(&mut self, value: impl Serialize) -> &mut Self {
        (self.pay, self.replies) = (None, Vec::new());
        self.reading = Some(serde_json::to_value(value).unwrap());
        self
    }

    pub(crate) fn payment(&mut self) -> &mut Pay {
        self.pay.as_mut().expect("the step pays")
    }

    pub(crate) fn reply(&mut self) -> &mut Reply {
        self.replies.first_mut().expect("the step has a reply")
    }

    /// The message in its first reply.
    pub(crate) fn json(&mut self) -> &mut Value {
        &mut self.reply().json
    }
}
