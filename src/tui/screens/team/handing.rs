//! Asks the lead, one question after another, how to draw a queue and share it out.

use crate::model::{Queue, Teaching};
use crate::queue::Plan;
use crate::tui::prelude::*;
use crate::workspace::{Staffing, check_queue_name};

const USUAL_SIZE: usize = 50;

#[derive(Clone, Copy, Default, PartialEq)]
enum Question {
    #[default]
    Name,
    Size,
    /// The queue exists, and is only shared out.
    Queue,
    People,
    Overlap,
    Gold,
}

#[derive(Default)]
pub struct Handing {
    asked: Question,
    name: String,
    /// Only a new queue has a size.
    size: Option<usize>,
    staffing: Staffing,
    request: Request<Result<String>>,
}

impl Handing {
    pub fn is_pending(&self) -> bool {
        self.request.is_pending()
    }

    pub fn draw(&mut self, cx: &Context, out: &mut Effects) {
        (self.size, self.staffing) = Default::default();
        self.ask(Question::Name, &cx.study().free_queue_name("batch"), cx, out);
    }

    pub fn assign(&mut self, chosen: Option<String>, cx: &Context, out: &mut Effects) {
        (self.asked, self.size, self.staffing) = (Question::Queue, None, Staffing::default());
        let queues = cx.study().queues.iter().filter(|queue| !queue.is_hunt());
        let item = |queue: &Arc<Queue>| {
            let item = Item::new(&queue.name, Action::Typed(queue.name.clone()));
            item.about(queue.people.join(", ")).current(Some(&queue.name) == chosen.as_ref())
        };
        match queues.map(item).collect_vec() {
            none if none.is_empty() => out.hint("There is no queue to share out. D draws one."),
            items => out.show(Menu::new("Share out anew", items)),
        }
    }

    fn ask(&mut self, question: Question, usual: &str, cx: &Context, out: &mut Effects) {
        let among = if cx.list.has_valid_search() {
            format!("what {} finds", cx.list.typed.trim())
        } else {
            "all runs".to_owned()
        };
        let title = match question {
            Question::Name | Question::Queue => "The queue's name".to_owned(),
            Question::Size => format!("How many to draw from {among}, beside earlier queues"),
            Question::People => "Who labels it, with commas between".to_owned(),
            Question::Overlap => "People for each run, or the share that gets a second, as in 20%".to_owned(),
            Question::Gold => "Gold runs for each person".to_owned(),
        };
        self.asked = question;
        out.show(Editor::question(title, usual, Action::Typed));
    }

    /// An answer that does not fit is asked for again.
    pub fn answer(&mut self, typed: String, cx: &Context, out: &mut Effects) {
        match self.take(&typed, cx) {
            Ok(Some((next, usual))) => self.ask(next, &usual, cx, out),
            Ok(None) => self.hand_out(cx, out),
            Err(error) => {
                self.ask(self.asked, &typed, cx, out);
                out.warn(format!("{error:#}"));
            }
        }
    }

    /// Returns the next question, with its usual answer.
    fn take(&mut self, typed: &str, cx: &Context) -> Result<Option<(Question, String)>> {
        let study = cx.study();
        let number = || typed.parse::<usize>().map_err(|_| anyhow::anyhow!("Give a number."));
        Ok(match self.asked {
            Question::Name => {
                check_queue_name(typed)?;
                anyhow::ensure!(study.find_queue(typed).is_err(), "The queue {typed} exists.");
                self.name = typed.to_owned();
                Some((Question::Size, USUAL_SIZE.to_string()))
            }
            Question::Size => {
                self.size = Some(number()?.max(1));
                let people = study.queues.iter().flat_map(|queue| &queue.people);
                Some((Question::People, people.unique().join(", ")))
            }
            Question::Queue => {
                self.name = typed.to_owned();
                Some((Question::People, study.find_queue(typed)?.people.join(", ")))
            }
            Question::People => {
                self.staffing.people = typed
                    .split(',')
                    .map(str::trim)
                    .filter(|name| !name.is_empty())
                    .map(str::to_owned)
                    .collect();
                anyhow::ensure!(!self.staffing.people.is_empty(), "Name somebody.");
                Some((Question::Overlap, self.staffing.people.len().min(2).to_string()))
            }
            Question::Overlap => {
                self.staffing.overlap = Some(typed.parse().map_err(anyhow::Error::msg)?);
                let has_gold =
                    self.size.is_some() && study.runs.iter().any(|run| run.teaches_as(Teaching::Gold));
                has_gold.then(|| (Question::Gold, "0".to_owned()))
            }
            Question::Gold => {
                self.staffing.gold = Some(number()?);
                None
            }
        })
    }

    fn hand_out(&mut self, cx: &Context, out: &Effects) {
        let (name, size, staffing, user) =
            (self.name.clone(), self.size, self.staffing.clone(), cx.session.snapshot.user.clone());
        let search = cx.list.has_valid_search().then(|| format!("({})", cx.list.typed.trim()));
        let earlier = cx.study().queues.iter().filter(|queue| queue.is_sample());
        let query = chain(search, earlier.map(|queue| format!("NOT queue:{}", queue.name))).join(" ");
        self.request.start_on_workspace(&out.background, move |worker| {
            let workspace = &mut worker.workspace;
            let queue = match size {
                Some(_) => workspace.draw_queue(Plan { size, ..Plan::new(&name, &query)? }, &user)?,
                None => Queue::clone(workspace.study().find_queue(&name)?),
            };
            let queue = workspace.hand_out(queue, &staffing)?;
            worker.send_snapshot();
            Ok(format!("{} now goes to {}: stepsight queue open {0}", queue.name, queue.people.join(", ")))
        });
    }

    pub fn refresh(&mut self, out: &mut Effects) {
        out.reply(&mut self.request).into_iter().for_each(|message| out.say(Tone::Good, message));
    }
}
