package backuprecord

import (
	"errors"
	"os"
	"testing"
	"time"
)

func TestAFailureKeepsTheLastGoodBackupAndASuccessClearsIt(t *testing.T) {
	store, monday := Store{t.TempDir() + "/backups"}, time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	tuesday := monday.AddDate(0, 0, 1)
	if err := errors.Join(store.Succeeded("a.example", monday, "1a2b3c4d"), store.Failed("a.example", tuesday, errors.New("no room"))); err != nil {
		t.Fatal(err)
	}
	if got := store.Read("a.example"); got != (Record{monday, "1a2b3c4d", tuesday, "no room"}) || !got.Failing() {
		t.Errorf("after a failure: %+v", got)
	}
	if err := store.Succeeded("a.example", tuesday, "5e6f7a8b"); err != nil || store.Read("a.example").Failing() {
		t.Errorf("after a success: %+v, %v", store.Read("a.example"), err)
	}
	if err := os.WriteFile(store.Path("a.example"), []byte(`{"last_good":`), 0o600); err != nil || store.Read("a.example") != (Record{}) {
		t.Errorf("a damaged record reads as %+v, %v", store.Read("a.example"), err)
	}
}
