//! Makes a queue from within the interface, and turns to it.

use super::actions::NewQueue;
use super::prelude::*;
use crate::discover::{Hunt, REST_SIZE};
use crate::queue::Plan;

#[derive(Default)]
pub struct NewQueues {
    request: Request<Result<String>>,
}

impl NewQueues {
    pub fn is_pending(&self) -> bool {
        self.request.is_pending()
    }

    pub fn make(&mut self, wanted: NewQueue, cx: &Context, out: &Effects) {
        let user = cx.session.snapshot.user.clone();
        self.request.start_on_workspace(&out.background, move |worker| {
            let workspace = &mut worker.workspace;
            let queue = match wanted {
                NewQueue::Hunt { name, wanted, query } => {
                    Hunt::start(workspace, &name, &wanted, &query, true, &user)
                }
                NewQueue::Rest(hunt) => Hunt::draw_rest(workspace, &hunt, REST_SIZE, None, &user),
                NewQueue::Draw { name, query, size } => {
                    let queue = workspace
                        .draw_queue(Plan { size: Some(size), ..Plan::new(&name, &query)? }, &user)?;
                    workspace.add_queue(&queue).map(|()| queue)
                }
            };
            worker.send_snapshot();
            Ok(queue?.name)
        });
    }

    pub fn refresh(&mut self, out: &mut Effects) {
        match self.request.take() {
            None => {}
            Some(Ok(name)) => out.act(Action::SetWork(Work::Queue(name))),
            Some(Err(error)) => {
                // The keys that were typed ahead were meant for the new queue.
                out.push(Effect::DropTypedAhead);
                out.say(Tone::Bad, format!("{error:#}"));
            }
        }
    }
}
