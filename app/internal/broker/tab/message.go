package tab

// A Verb is something that a tab can ask for.
type Verb string

// The verbs.
const (
	SignIn        Verb = "sign-in"
	MoreTime      Verb = "more-time"
	Switch        Verb = "switch"
	CancelRenewal Verb = "cancel-renewal"
	StartAgain    Verb = "start-again"
	Stop          Verb = "stop"
)

// A Tone is how much attention something needs.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Waiting Tone = "waiting"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// A Message goes to a tab. One of its pointers is set.
type Message struct {
	// Proof is the Hub's.
	Proof  string  `json:"proof"`
	View   *View   `json:"view,omitempty"`
	Dialog *Dialog `json:"dialog,omitempty"`
	// Refused is the last word to a tab whose key is not the session's.
	Refused *Refusal `json:"refused,omitempty"`
}

// A View is all that a tab shows of its session.
type View struct {
	Session  string `json:"session"`
	Language string `json:"language"`
	// Ready is set while Jupyter answers.
	Ready bool `json:"ready"`
	// Item is the line in the status bar.
	Item string `json:"item"`
	Tone Tone   `json:"tone"`
	// A click on the item shows the title, the lines and the buttons.
	Title   string   `json:"title"`
	Lines   []string `json:"lines,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
	Banners []Banner `json:"banners,omitempty"`
	// Waiting is for the page that stands in for Jupyter's, while there is no banner.
	Waiting string `json:"waiting"`
	// Offline is what to show once the broker no longer answers, and so cannot be asked.
	Offline Refusal `json:"offline"`
}

// A Refusal is what a tab shows in the place of a View.
type Refusal struct {
	Item   string `json:"item"`
	Banner Banner `json:"banner"`
}

// A Banner tells of something that the user must act on.
type Banner struct {
	// ID is the same for as long as a banner that was closed is to stay closed.
	ID   string `json:"id"`
	Tone Tone   `json:"tone"`
	Text string `json:"text"`
	Hint string `json:"hint,omitempty"`
	// Detail is the cluster's own words.
	Detail string `json:"detail,omitempty"`
	// Unsaved is added while the tab has edits that are not saved.
	Unsaved string   `json:"unsaved,omitempty"`
	Buttons []Button `json:"buttons,omitempty"`
	// Close names the button that closes it. A Note then stays closed in all tabs, and after a reload.
	Close string `json:"close"`
	Note  bool   `json:"note,omitempty"`
}

// A Button sends its verb.
type Button struct {
	Verb  Verb   `json:"verb"`
	Label string `json:"label"`
	// Busy is set while the verb is being carried out.
	Busy bool `json:"busy,omitempty"`
}

// A Dialog answers a verb that has to be confirmed, or whose values will not do.
type Dialog struct {
	Session string   `json:"session"`
	Title   string   `json:"title"`
	Lines   []string `json:"lines"`
	Fields  []Field  `json:"fields,omitempty"`
	Confirm Button   `json:"confirm"`
	Cancel  string   `json:"cancel"`
	// Danger keeps the keyboard off Confirm.
	Danger bool `json:"danger,omitempty"`
}

// A Field is one line of text to type. It is never a secret.
type Field struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	Value string `json:"value"`
	Help  string `json:"help"`
	Error string `json:"error,omitempty"`
}

// A Request comes from a tab.
type Request struct {
	// Session is the one that the user was looking at.
	Session   string            `json:"session"`
	Verb      Verb              `json:"verb"`
	Confirmed bool              `json:"confirmed,omitempty"`
	Values    map[string]string `json:"values,omitempty"`
}
