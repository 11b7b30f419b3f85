//! Shows what each version of a judge fixed and broke, and lets the user edit its prompt and judge again.

mod figures;
mod round;

use crate::analysis::{Analysis, Tuning, USUAL_THRESHOLD};
use crate::grading;
use crate::tui::board::{self, Board};
use crate::tui::prelude::*;
use round::Round;

const ADVICE: &str = "No judge of this workspace has given a verdict yet. Add one to stepsight.toml, as `stepsight judge --help` shows, label some runs, and press & to judge those of the dev half.";

const LEGEND: [Sign; 3] = [
    ("fixed", Tone::Good, "right now, and not in the version above"),
    ("broke", Tone::Bad, "right in the version above, and not now"),
    ("[ , ]", Tone::Text, "a 95% interval"),
];

#[derive(Default)]
pub struct TuningScreen {
    judge: Option<String>,
    field: Option<String>,
    board: Board<Tuning>,
    round: Round,
    prompt: Request<Result<PathBuf>>,
}

impl TuningScreen {
    fn judge<'a>(&self, cx: &'a Context) -> Option<&'a str> {
        let judges = || cx.study().own_judges();
        judges().find(|judge| Some(*judge) == self.judge.as_deref()).or(judges().next())
    }

    fn roles(&self, cx: &Context) -> Vec<(Role, String)> {
        let field = self.board.figures.as_ref().map(|tuning| (Role::Field, tuning.field.name.clone()));
        chain(self.judge(cx).map(|judge| (Role::Judge, judge.to_owned())), field).collect()
    }

    fn count(&mut self, cx: &Context, out: &Effects) {
        let chosen = self.field.clone();
        let job = self.judge(cx).map(str::to_owned).map(|judge| {
            let raters = cx.study().versions_to_compare(&judge, USUAL_THRESHOLD);
            self.board.formulas.clone_from(&raters);
            (Vec::new(), move |analysis: &Analysis<'_>| {
                let field = chosen.and_then(|name| analysis.study.scheme.field(&name));
                analysis.tuning(&judge, &raters, field.unwrap_or(analysis.study.tuning_field(&raters)))
            })
        });
        self.board.count(job, cx, out);
    }

    fn walk(&self, cx: &Context, out: &mut Effects) {
        let Some((tuning, latest)) =
            self.board.figures.as_ref().and_then(|own| Some((own, own.versions.last()?)))
        else {
            return out.hint("No judge of this workspace has given a verdict yet.");
        };
        let (runs, may_rule) = ([&[][..], &cx.counted_runs()], cx.session.settings.work == Work::Browse);
        out.push(Effect::Review(Review::new(
            cx.study(),
            [CONSENSUS, &latest.rater],
            &tuning.field,
            runs,
            may_rule,
        )));
    }
}

impl Screen for TuningScreen {
    fn update(&mut self, action: Action, cx: &Context, out: &mut Effects) {
        let judge = self.judge(cx).map(str::to_owned);
        match action {
            Action::NextDisagreement => self.walk(cx, out),
            Action::EditPrompt => self.prompt.start_on_workspace(&out.background, move |worker| {
                grading::prompt_file(worker.workspace.folder(), judge.as_deref())
            }),
            Action::Judge => self.round.plan(judge, cx, out),
            Action::JudgeDev => self.round.start(out),
            Action::StopJudging => self.round.stop(),
            Action::Pick(Role::Field) => {
                let fields = board::field_choices(cx.study(), &[CONSENSUS], |field| field.per == Per::Run);
                board::pick(Role::Field, &self.roles(cx), fields, out)
            }
            Action::Pick(role) => {
                let judges = cx.study().own_judges().map(|judge| (judge, String::new()));
                board::pick(role, &self.roles(cx), judges.collect(), out)
            }
            Action::Choose(role, name) => {
                *(if role == Role::Field { &mut self.field } else { &mut self.judge }) = Some(name);
                self.board.clear();
            }
            other => self.board.update(other, cx, out),
        }
    }

    fn layout(&mut self, area: Rect, cx: &Context, _: &mut Effects) {
        self.board.layout(area, cx, |rows, tuning, _| figures::write(rows, tuning));
    }

    fn view(&self, canvas: &mut Canvas<'_>, cx: &Context) {
        self.board.view(canvas, cx, &self.roles(cx), ADVICE);
    }

    fn footer(&self, canvas: &mut Canvas<'_>, area: Rect, cx: &Context) {
        let hints = [
            (Action::NextDisagreement, "rule on mistakes"),
            (Action::EditPrompt, "edit prompt"),
            (Action::Judge, if self.round.progress().is_some() { "stop" } else { "judge dev" }),
            (Action::Open, "list runs"),
            (Action::Down, "move"),
            (Action::Quit, "quit"),
        ];
        action_hints(canvas, area, &cx.keys(), &hints);
    }

    fn legend(&self) -> &'static [Sign] {
        &LEGEND
    }

    fn on_change(&mut self, change: &Change, _: &Context, _: &mut Effects) {
        self.board.on_change(change);
    }

    fn refresh(&mut self, cx: &Context, out: &mut Effects) {
        if self.board.refresh(cx, out) && cx.screen == TUNING {
            self.count(cx, out);
        }
        self.round.refresh(out);
        if let Some(file) = out.reply(&mut self.prompt) {
            out.push(Effect::Hand(Outlet::File, file.to_string_lossy().into_owned()));
            out.say(Tone::Text, "& judges the dev half with the prompt as it is now.");
        }
    }

    fn must_wait(&self, _: &Input, _: &Context) -> bool {
        self.round.is_planning()
            || self.prompt.is_pending()
            || (self.board.is_counting() && self.board.figures.is_none())
    }

    fn judging(&self) -> Option<String> {
        self.round.progress()
    }

    fn remember(&self, _: &Context) -> Option<(&'static str, Value)> {
        Some(("tuned", self.judge.clone()?.into()))
    }

    fn restore(&mut self, remembered: &Map<String, Value>, _: &Context) {
        self.judge = recall(remembered, "tuned");
    }
}
