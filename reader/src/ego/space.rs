//! The life of the reader's TaskSpace, as a pure state machine.
//!
//! A process never has two spaces: one is created only where none can exist, which is at the
//! start, after a creation that never ran, and after Ego has said that the last one is gone.

use serde::{Deserialize, Serialize};

/// The number of a space in Ego: positive, and exact as a JavaScript number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u64")]
pub(super) struct SpaceId(pub(super) u64);

impl TryFrom<u64> for SpaceId {
    type Error = &'static str;

    fn try_from(id: u64) -> Result<Self, Self::Error> {
        if (1..1 << 53).contains(&id) { Ok(Self(id)) } else { Err("no id of a space") }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// The operator's space, which is never created, replaced or finished.
    Fixed(SpaceId),
    Absent,
    /// A creation is under way.
    Creating {
        is_replacement: bool,
    },
    /// A creation's receipt was lost, so the space may exist.
    Unsure,
    /// `is_replacement` lasts until the end of the call that made it.
    Held {
        id: SpaceId,
        is_replacement: bool,
    },
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// A valid call. Ego's command may lead to another file than at the last creation.
    Call {
        is_same_program: bool,
    },
    /// A creation's receipt, or a lookup's one match that the agent made and owns.
    Identified(SpaceId),
    /// Ego's command was not spawned.
    NeverStarted,
    /// On opening the space, Ego said that there is none.
    Missing,
    /// Any other end of a run, good or bad.
    Ended,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Create,
    LookUp,
    Read(SpaceId),
    /// End the space, but only if Ego lists it under our name, as made and owned by the agent.
    Finish(Option<SpaceId>),
    /// Refuse the call: Ego's command has changed, and may number its spaces differently.
    RefuseProgram,
    /// Nothing more is run: the last run's result stands.
    Rest,
}

impl State {
    pub(super) fn on(self, event: Event) -> (Self, Effect) {
        use Effect::{Create, Finish, LookUp, Read, RefuseProgram, Rest};
        use Event::{Call, Close, Ended, Identified, Missing, NeverStarted};
        use State::{Absent, Closed, Creating, Fixed, Held, Unsure};

        let held = |id| Held { id, is_replacement: false };
        match (self, event) {
            (Held { id, .. }, Close) => (Closed, Finish(Some(id))),
            (Creating { .. } | Unsure, Close) => (Closed, Finish(None)),
            (Closed, _) | (Fixed(_) | Absent, Close) => (Closed, Rest),

            (Fixed(id), Call { .. }) => (self, Read(id)),
            (Absent, Call { .. }) => (Creating { is_replacement: false }, Create),
            (_, Call { is_same_program: false }) => (self, RefuseProgram),
            // A call finds a creation under way only if the last call crashed.
            (Creating { .. } | Unsure, Call { .. }) => (Unsure, LookUp),
            (Held { id, .. }, Call { .. }) | (Unsure, Identified(id)) => (held(id), Read(id)),

            (Creating { is_replacement }, Identified(id)) => {
                (Held { id, is_replacement }, Read(id))
            }
            (Creating { .. }, NeverStarted) => (Absent, Rest),
            (Creating { .. } | Unsure, Missing | Ended) | (Unsure, NeverStarted) => (Unsure, Rest),

            (Held { is_replacement: false, .. }, Missing) => {
                (Creating { is_replacement: true }, Create)
            }
            (Held { id, .. }, _) => (held(id), Rest),
            (Fixed(_) | Absent, _) => (self, Rest),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Effect::{Create, Finish, LookUp, Read, RefuseProgram, Rest};
    use super::Event::{Call, Close, Ended, Identified, Missing, NeverStarted};
    use super::SpaceId;
    use super::State::{Absent, Closed, Creating, Fixed, Held, Unsure};

    #[test]
    fn every_state_meets_every_event() {
        let (a, b) = (SpaceId(1), SpaceId(2));
        let [creating, replacing] = [false, true].map(|is_replacement| Creating { is_replacement });
        let [held, replaced] = [false, true].map(|is_replacement| Held { id: a, is_replacement });
        let [held_b, replaced_b] =
            [false, true].map(|is_replacement| Held { id: b, is_replacement });
        let [call, changed] = [true, false].map(|is_same_program| Call { is_same_program });
        let fixed = Fixed(a);
        let events = [call, changed, Identified(b), NeverStarted, Missing, Ended, Close];
        #[rustfmt::skip]
        let table = [
            (fixed,     [(fixed, Read(a)),   (fixed, Read(a)),           (fixed, Rest),         (fixed, Rest),  (fixed, Rest),       (fixed, Rest),  (Closed, Rest)]),
            (Absent,    [(creating, Create), (creating, Create),         (Absent, Rest),        (Absent, Rest), (Absent, Rest),      (Absent, Rest), (Closed, Rest)]),
            (creating,  [(Unsure, LookUp),   (creating, RefuseProgram),  (held_b, Read(b)),     (Absent, Rest), (Unsure, Rest),      (Unsure, Rest), (Closed, Finish(None))]),
            (replacing, [(Unsure, LookUp),   (replacing, RefuseProgram), (replaced_b, Read(b)), (Absent, Rest), (Unsure, Rest),      (Unsure, Rest), (Closed, Finish(None))]),
            (Unsure,    [(Unsure, LookUp),   (Unsure, RefuseProgram),    (held_b, Read(b)),     (Unsure, Rest), (Unsure, Rest),      (Unsure, Rest), (Closed, Finish(None))]),
            (held,      [(held, Read(a)),    (held, RefuseProgram),      (held, Rest),          (held, Rest),   (replacing, Create), (held, Rest),   (Closed, Finish(Some(a)))]),
            (replaced,  [(held, Read(a)),    (replaced, RefuseProgram),  (held, Rest),          (held, Rest),   (held, Rest),        (held, Rest),   (Closed, Finish(Some(a)))]),
            (Closed,    [(Closed, Rest); 7]),
        ];
        for (state, row) in table {
            assert_eq!(events.map(|event| state.on(event)), row, "{state:?}");
        }
    }
}
