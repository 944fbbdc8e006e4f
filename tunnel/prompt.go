package tunnel

import "context"

// PromptKind says what a sign-in needs from the person.
type PromptKind string

// The things that a sign-in can ask for.
const (
	AskHostKey    PromptKind = "host-key"   // trust an unknown host? Answered with Accept.
	AskPassword   PromptKind = "password"   // the account's own password, and nothing else
	AskPassphrase PromptKind = "passphrase" // unlocks a key file
	AskChallenge  PromptKind = "challenge"  // any other question from the server; never stored
)

// A Prompt is one question. Banner, Instruction, Text and the choices' labels
// are the server's own words: show them as plain text.
type Prompt struct {
	Kind PromptKind `json:"kind"`
	// Hop is who asks, as USER@HOST or USER@HOST:PORT.
	Hop         string `json:"hop"`
	Banner      string `json:"banner,omitempty"`
	Instruction string `json:"instruction,omitempty"`
	Text        string `json:"text,omitempty"`
	// Echo is set where the answer may be shown as it is typed.
	Echo bool `json:"echo,omitempty"`
	// Choices are the entries of a Duo-style menu. A passcode is a valid answer too.
	Choices []Choice `json:"choices,omitempty"`

	KeyType     string `json:"key_type,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	KeyFile     string `json:"key_file,omitempty"`

	// Rejected is set when the previous answer, typed or saved, was refused.
	Rejected bool `json:"rejected,omitempty"`
	// CanRemember is set when there is a keyring and the answer may go into it.
	CanRemember bool `json:"can_remember,omitempty"`
}

// A Choice is one entry of a menu, chosen by answering with its Reply.
type Choice struct {
	Label string `json:"label"`
	Reply string `json:"reply"`
}

// An Answer is the person's reply to a Prompt.
type Answer struct {
	Text     string `json:"text,omitempty"`
	Accept   bool   `json:"accept,omitempty"`
	Remember bool   `json:"remember,omitempty"`
}

// A Prompter puts questions to a person. An error ends the sign-in at once,
// and the error from Dial wraps it.
type Prompter interface {
	Ask(ctx context.Context, p Prompt) (Answer, error)
}
