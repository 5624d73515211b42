use super::prelude::*;
use crate::status;

functions! {
    /// Sets this thread's message back to "OK".
    fn dynetResetStatus() = status::set_message(None);

    /// The message of this thread's last failed call, or "OK". Calls that succeed leave it alone.
    fn dynetGetMessage() -> retval[size]: Chars = status::message();
}
