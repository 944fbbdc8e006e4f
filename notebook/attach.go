package notebook

import (
	"context"
	"errors"

	"nbferry/notebook/apps"
)

// FindServer returns the Jupyter and its token in a pasted URL or pasted output.
func (s Site) FindServer(ctx context.Context, pasted string) (apps.Server, string, error) {
	return apps.Jupyter{}.FindPasted(PlainText(pasted), func() ([]string, error) {
		parts, err := s.call(ctx, "runtime_files")
		return texts(parts, "runtime"), err
	})
}

// Register makes the folder of a session whose Jupyter was started by hand.
func (s Site) Register(ctx context.Context, m Manifest, token string) error {
	if m.Attached == nil || token == "" {
		return errors.New("an attached session needs a server and a token")
	}
	script, err := s.sessionScript(m, token)
	if err == nil {
		_, err = s.run(ctx, script)
	}
	return err
}
