//! JSON-RPC batches: several messages in one line, whose answers go out in one line too.

use std::collections::{HashSet, VecDeque};

use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde_json::Value;

use super::line::invalid;

/// A batch's answers are kept until the last, so their number is bounded.
const MOST_MESSAGES: usize = 256;

/// The batches that are not yet answered. Only the last has unread messages.
#[derive(Default)]
pub(super) struct Batches(Vec<Batch>);

#[derive(Default)]
struct Batch {
    unread: VecDeque<Value>,
    calls: HashSet<RequestId>,
    answers: Vec<ServerJsonRpcMessage>,
}

impl Batches {
    pub(super) fn open(&mut self, messages: Vec<Value>) -> Result<(), ErrorData> {
        if !(1..=MOST_MESSAGES).contains(&messages.len()) {
            return Err(invalid(format!("a batch has 1 to {MOST_MESSAGES} messages")));
        }
        self.0.push(Batch { unread: messages.into(), ..Batch::default() });
        Ok(())
    }

    pub(super) fn next_message(&mut self) -> Option<Value> {
        self.0.last_mut()?.unread.pop_front()
    }

    /// Notes that the message which was taken last is a call.
    pub(super) fn expect(&mut self, id: &RequestId) {
        self.0.last_mut().map(|batch| batch.calls.insert(id.clone()));
    }

    /// Answers the message that was taken last.
    pub(super) fn refuse(&mut self, error: ServerJsonRpcMessage) {
        if let Some(batch) = self.0.last_mut() {
            batch.answers.push(error);
        }
    }

    /// Keeps the answer to the call `id`, or gives it back if that call came alone.
    pub(super) fn keep(
        &mut self,
        id: Option<&RequestId>,
        answer: ServerJsonRpcMessage,
    ) -> Option<ServerJsonRpcMessage> {
        let Some(at) = self.0.iter_mut().position(|it| id.is_some_and(|id| it.calls.remove(id)))
        else {
            return Some(answer);
        };
        self.0[at].answers.push(answer);
        None
    }

    /// Takes out the answers of each batch that has no call left among the `unanswered`.
    pub(super) fn finished(
        &mut self,
        unanswered: &HashSet<RequestId>,
    ) -> Vec<Vec<ServerJsonRpcMessage>> {
        let is_finished = |batch: &mut Batch| {
            batch.calls.retain(|id| unanswered.contains(id));
            batch.unread.is_empty() && batch.calls.is_empty()
        };
        self.0
            .extract_if(.., is_finished)
            .map(|it| it.answers)
            .filter(|it| !it.is_empty())
            .collect()
    }
}
