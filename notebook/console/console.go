// Package console has what passes between a shell in a job and its user. It knows nothing of how that gets there.
package console

import "context"

// A Size is that of a terminal, in characters.
type Size struct {
	Rows    uint16 `json:"rows"`
	Columns uint16 `json:"columns"`
}

// A Terminal describes the user's terminal. The zero value is none, and gives the command pipes.
type Terminal struct {
	// Type is the value of TERM.
	Type string `json:"type,omitempty"`
	Size Size   `json:"size,omitzero"`
}

// An Input is what has happened at the user's end. A new Size comes before the Keys.
type Input struct {
	Size Size   `json:"size,omitzero"`
	Keys []byte `json:"keys,omitempty"`
	// Signal is one to send to the command, by its name without SIG.
	Signal string `json:"signal,omitempty"`
	// Unread means that nothing reads the output any more.
	Unread bool `json:"unread,omitempty"`
	// End means that no more Keys will come. It comes once.
	End bool `json:"end,omitempty"`
}

// An Output is something that the command printed. On a terminal all of it is one stream.
type Output struct {
	Data   []byte `json:"data"`
	Errors bool   `json:"errors,omitempty"`
}

// A Console is the user's end. Neither method is called before the command has started.
type Console interface {
	// Read waits for input, or for ctx to end.
	Read(ctx context.Context) (Input, error)
	Write(Output) error
}
