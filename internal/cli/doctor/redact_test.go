package doctor

import "testing"

func TestRedactedTextIsSafeAndItsCommandsStillWork(t *testing.T) {
	redact := redactor(func(name string) string { return map[string]string{"HOME": "/home/ann/", "USER": "ann"}[name] })
	for text, want := range map[string]string{
		"/home/ann/.x-adapter is in /home/ann": "~/.x-adapter is in ~",
		"chmod 600 '/home/ann/my files/a'":     "chmod 600 ~/'my files/a'",
		`chmod 700 "/home/ann/a"`:              `chmod 700 ~/"a"`,
		"/home/anne/a and /mnt/ann/b":          "/home/anne/a and /mnt/$USER/b",
		"at http://ann:p@ss@proxy:1/?key=k x":  "at http://<redacted>@proxy:1/?<redacted> x",
	} {
		if got := redact(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
