package notebook

import (
	"encoding/json"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"nbferry/notebook/secrets"
)

// Masked returns the request as it may be shown, with its secrets hidden. That is never to be run or saved.
func (r Request) Masked() Request {
	for _, text := range []*string{&r.Setup, &r.RequirementsText, &r.Requirements, &r.Container, &r.Handout, &r.EnvironmentText, &r.FromFile.Requirements, &r.FromFile.Conda} {
		*text = secrets.Mask(*text)
	}
	r.Packages, r.Args = secrets.MaskWords(r.Packages), secrets.MaskWords(r.Args)
	return r
}

// Secrets returns the values that Masked hides, and those of a batch job's work, which may be nil.
func (r Request) Secrets(work *Work) []string {
	texts := slices.Concat([]string{unixLines(r.Setup), r.PipText(), r.Requirements, r.Container, r.Handout, r.EnvironmentText, r.FromFile.Conda}, r.Packages, r.Args)
	if work != nil {
		texts = slices.Concat(texts, []string{work.Command, shellescape.QuoteCommand(work.Arguments)}, work.Sweep.assignments())
	}
	return secrets.Values(texts...)
}

// storedSecrets returns the secrets in a session's manifest and in a later job's request. Either may be missing.
// They are read from the cluster, so that every computer hides the same.
func storedSecrets(manifest, request string) []string {
	var first Manifest
	var later Request
	_, _ = json.Unmarshal([]byte(manifest), &first), json.Unmarshal([]byte(request), &later)
	return append(first.Request.Secrets(first.Work), later.Secrets(nil)...)
}
