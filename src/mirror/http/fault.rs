//! The ways that one server can fail one request.

use std::time::Duration;

use indicatif::HumanDuration;

/// Each variant calls for a different reaction. The text completes "the mirror ...".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("does not have it")]
    Absent,
    #[error("refused (HTTP {0})")]
    Refused(u16),
    /// It is about one model, and the mirror may serve others.
    #[error("{0}")]
    Withheld(Withheld),
    #[error("answered with the login page {0}")]
    Login(String),
    #[error("needs the token in its address, which is kept out of locks")]
    NoToken,
    #[error("has a certificate that is not trusted ({0})")]
    Untrusted(String),
    #[error("is busy (HTTP {status})")]
    Busy {
        status: u16,
        retry_after: Option<Duration>,
    },
    #[error("is unreachable ({0})")]
    Unreachable(String),
    /// Worth trying again.
    #[error("failed ({0})")]
    Broken(String),
    /// Not worth trying again for this file.
    #[error("sent something unusable ({0})")]
    Unusable(String),
    #[error("does not serve byte ranges")]
    NoRanges,
    /// It may be refusing ranges, or the file. Only a location sees this, and reports `NoRanges`.
    #[error("refused a byte range")]
    RangeRefused,
    #[error("has a file of another size ({0} bytes)")]
    WrongSize(u64),
    #[error("replaced the file during the download")]
    Changed,
    #[error("sent wrong bytes ({0})")]
    Corrupt(String),
    #[error("was not asked, because of `--offline`")]
    Offline,
    #[error("is out of reach, as the link has been down for {}", HumanDuration(*.0))]
    LinkDown(Duration),
}

/// Why a Hub gives nothing of a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Withheld {
    #[error("says that the model is gated")]
    Gated,
    /// A private repository gets the same answer as a mistyped one.
    #[error("knows no public model of that name")]
    Unknown,
    #[error("knows no such revision")]
    Revision,
}

impl Fault {
    pub fn silent_for(time: Duration) -> Self {
        Self::Unreachable(format!("no answer within {} s", time.as_secs_f32()))
    }

    pub fn web_page() -> Self {
        Self::Unusable("a web page instead of the file".into())
    }

    pub fn truncated() -> Self {
        Self::Broken("the reply was truncated".into())
    }

    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Busy { .. } | Self::Broken(_))
    }

    /// Whether a broken link looks like this. A captive portal shows as a strange certificate.
    pub fn may_be_the_links(&self) -> bool {
        matches!(
            self,
            Self::Broken(_) | Self::Unreachable(_) | Self::Untrusted(_)
        )
    }

    /// Whether it is about the server as a whole, not about one path.
    pub fn is_about_host(&self) -> bool {
        matches!(
            self,
            Self::Refused(_) | Self::Login(_) | Self::Untrusted(_) | Self::Unreachable(_)
        )
    }

    pub(super) fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::NoToken => {
                "Give the whole address again with `--index` or `--find-links`, or repeat the \
                 request with `--locked`"
            }
            Self::Refused(401) | Self::Login(_) => {
                "Put a user name and password in the address, or in your netrc file"
            }
            Self::Refused(_) => {
                "A mirror may block a whole network for a while; `torchferry mirrors test` shows \
                 which ones answer"
            }
            Self::Withheld(Withheld::Gated) => {
                "Accept the model's terms on its page at the Hub, then set HF_TOKEN or run `hf \
                 auth login`"
            }
            Self::Withheld(Withheld::Unknown) => {
                "The name may be mistyped: give it as ORG/NAME. If the model is private, set \
                 HF_TOKEN or run `hf auth login`"
            }
            Self::Withheld(Withheld::Revision) => "Name a branch, a tag or a commit after `@`",
            Self::Untrusted(_) => {
                "Behind a company proxy, name its certificate authority with `--cert FILE`"
            }
            Self::LinkDown(_) => "Run the command again once the link is back, or raise `--wait`",
            Self::Offline => "Run the command once without `--offline` to fill the cache",
            Self::Busy { .. } | Self::Unreachable(_) | Self::Broken(_) => {
                "Check the connection and run the command again; `torchferry mirrors test` shows \
                 which mirrors answer"
            }
            Self::Absent
            | Self::Unusable(_)
            | Self::NoRanges
            | Self::RangeRefused
            | Self::WrongSize(_)
            | Self::Changed
            | Self::Corrupt(_) => return None,
        })
    }
}
