package plain

import "testing"

func FuzzCards(f *testing.F) {
	f.Add("0, 3, 100, 16000, Tesla T4\n1, [N/A], 0, 16000, Tesla T4\nUnable to determine the device handle\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, model := range readCards(text).GPUs {
			if model.Free > model.Total {
				t.Errorf("%+v", model)
			}
		}
	})
}
