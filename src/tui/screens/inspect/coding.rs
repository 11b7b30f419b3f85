//! Lets the user make a category while labelling.

use crate::model::{CategoryChange, NewCategory};
use crate::tui::prelude::*;

#[derive(Default)]
pub struct Coding {
    /// Gives the answer, once the scheme has its category.
    adding: Request<Result<Action>>,
}

impl Coding {
    pub fn is_pending(&self) -> bool {
        self.adding.is_pending()
    }

    /// Returns whether the action was one of its own.
    pub fn update(&mut self, action: &Action, cx: &Context, out: &mut Effects) -> bool {
        match action.clone() {
            Action::AskCategory(field) => {
                let choices = cx.scheme().field(&field).into_iter().flat_map(|field| &field.choices);
                let items = choices.map(|own| {
                    Item::new(&own.name, Action::Give(field.clone(), own.name.clone())).about(&own.about)
                });
                let (title, items) = (spoken(&field), items.collect_vec());
                let create = move |name: &str| {
                    Item::new(name, Action::AddCategory(field.clone(), name.to_owned()))
                        .about("make this category")
                };
                out.show(Menu::open_ended(&title, items, create));
            }
            Action::AddCategory(field, name) => {
                self.adding.start_on_workspace(&out.background, move |worker| {
                    // A colleague may just have made it, or it may be an earlier name of another.
                    worker.refresh();
                    let known = worker.workspace.study().scheme.find_field(&field)?;
                    if known.choice(&name).is_none() && !known.choices.is_empty() {
                        let to = vec![NewCategory { name: name.clone(), ..NewCategory::default() }];
                        worker.workspace.change_categories(CategoryChange {
                            field: field.clone(),
                            from: Vec::new(),
                            to,
                        })?;
                        worker.send_snapshot();
                    }
                    Ok(Action::Give(field, name.split_whitespace().join(" ")))
                })
            }
            _ => return false,
        }
        true
    }

    pub fn refresh(&mut self, out: &mut Effects) {
        match self.adding.take() {
            None => {}
            Some(Ok(answer)) => out.act(answer),
            Some(Err(error)) => {
                // The keys that were typed ahead assumed this answer.
                out.push(Effect::DropTypedAhead);
                out.say(Tone::Bad, format!("{error:#}"));
            }
        }
    }
}
