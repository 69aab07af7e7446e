package codemode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/manyhands-dev/manyhands/codemode/internal/render"
	"github.com/manyhands-dev/manyhands/journal"
	"github.com/manyhands-dev/manyhands/protocol"
)

// Status is how a cell stands.
type Status = journal.Status

// The statuses of a cell.
const (
	Running    = journal.Running
	Completed  = journal.Completed
	Failed     = journal.Failed
	Terminated = journal.Terminated
)

// Result is what exec or wait returns.
type Result struct {
	// Output is what to send the model: the header, the cell's items, and any notes, error and receipt.
	Output []Item `json:"output"`
	// Success is false if the cell failed or was terminated.
	Success bool   `json:"success"`
	Status  Status `json:"status"`
	CellID  string `json:"cell_id"`
	Session string `json:"session"`
	// Standing says what a running cell waits for. It, Error and Receipt repeat those items of Output, and are otherwise empty.
	Standing string `json:"standing,omitempty"`
	Error    string `json:"error,omitempty"`
	Receipt  string `json:"receipt,omitempty"`
	// Stored says that the cell has published values.
	Stored bool `json:"stored,omitempty"`
	// Approvals are the calls of a running cell that wait for [Runtime.Decide].
	Approvals []Approval `json:"approvals,omitempty"`
}

// Text returns the text items, a line each.
func (r Result) Text() string {
	var lines []string
	for _, item := range r.Output {
		if item.Type == TextItem {
			lines = append(lines, strings.TrimSuffix(item.Text, "\n"))
		}
	}
	return strings.Join(lines, "\n")
}

// The types of [Item].
const (
	TextItem  = "input_text"
	ImageItem = "input_image"
)

// Item is one piece of a result. Its JSON is a content item of OpenAI's Responses API.
type Item struct {
	Text     string `json:"text"`
	ImageURL string `json:"image_url"` // a base64 data: URL
	FileID   string `json:"file_id"`
	Type     string `json:"type"`
}

// MarshalJSON gives only the fields of the item's type.
func (i Item) MarshalJSON() ([]byte, error) {
	type shape struct {
		Text     *string `json:"text,omitempty"`
		ImageURL string  `json:"image_url,omitempty"`
		FileID   string  `json:"file_id,omitempty"`
		Type     string  `json:"type"`
	}
	s := shape{ImageURL: i.ImageURL, FileID: i.FileID, Type: i.Type}
	if i.Type == TextItem {
		s.Text = &i.Text
	}
	return json.Marshal(s)
}

func textItem(text string) Item { return Item{Type: TextItem, Text: text} }

func itemOf(item journal.Item) Item {
	switch item.Kind {
	case protocol.Image:
		return Item{Type: ImageItem, ImageURL: item.Data}
	case protocol.ImageFile:
		return Item{Type: ImageItem, FileID: item.Data}
	}
	return textItem(item.Data)
}

// next gives an observer the output that the model has not seen.
func (c *cell) next(o *observer) (Result, error) {
	c.mu.Lock()
	if c.left || c.closed && o.upto < 0 {
		c.mu.Unlock()
		<-c.done
		return c.last(o)
	}
	record, standing, pending := c.record, c.standing(), c.record.Pending()
	record.End = journal.End{Status: Running}
	switch {
	case o.superseded:
		record.Items, standing, pending = record.Items[:record.Seen], "A later wait for this cell has taken over, and gets its output.", nil
	case o.upto >= 0:
		record.Items = record.Items[:max(o.upto, record.Seen)]
	default:
		record.Items = record.Items[:max(o.published, record.Seen)]
	}
	if !o.superseded {
		c.pause.untold = false
		c.replying++
		defer c.replyLeaves()
		c.write(&journal.Record{Kind: journal.Yielded, Seen: len(record.Items), From: o.via})
	}
	c.mu.Unlock()
	if err := c.session.journal.Flush(); err != nil {
		c.runtime.log.Error("cannot record a yield", "session", c.session.name, "cell", c.id, "error", err)
		o.notes = append(o.notes, unrecordedNote)
	}
	if c.adoptedAway() { // so the yield may not count
		<-c.done
		return Result{}, c.leftError()
	}
	result := c.runtime.result(c.session, &record, o, standing)
	result.Approvals = pending
	return result, nil
}

// last returns the result of a cell that has ended, the same each time.
func (c *cell) last(o *observer) (Result, error) {
	c.publishing.Lock() // so that only one builds it, without holding up the cell's hands
	defer c.publishing.Unlock()
	c.mu.Lock()
	record, final, left, standing := c.record, c.final, c.left, c.standing()
	c.mu.Unlock()
	switch {
	case left:
		return Result{}, c.leftError()
	case final != nil:
		return *final, nil
	case record.End.Status == Running: // it was stopped, but its hand has not confirmed
		return c.runtime.result(c.session, &record, o, standing), nil
	}
	result := c.runtime.result(c.session, &record, o, "")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.final, c.record.Items, c.record.Seen = &result, nil, 0
	return result, nil
}

func (c *cell) leftError() error {
	if c.unrecorded != nil {
		return fmt.Errorf("the end of cell %s is not known, as its hand was lost and that could not be recorded (%w); wait for it again", c.id, c.unrecorded)
	}
	return fmt.Errorf("%w; cell %s goes on, and wait returns its output once a brain has it", cmp.Or(c.runtime.sessions.closedError(), errLeft), c.id)
}

// result renders a cell's unseen items, and its end if it has ended.
func (r *Runtime) result(s *session, c *journal.Cell, o *observer, standing string) Result {
	status := c.End.Status
	result := Result{Success: status == Running || status == Completed, Status: status, CellID: c.ID, Session: s.name, Stored: c.Stores, Standing: standing}
	items, cut := render.Fit(c.Items[c.Seen:], o.budget)
	result.Output = append(make([]Item, 0, len(items)+1), textItem(render.Header(status, c.ID, time.Since(o.began))))
	for _, item := range items {
		result.Output = append(result.Output, itemOf(item))
	}
	if cut {
		result.Output = append(result.Output, textItem(r.spillNote(s, c, o.budget)))
	}
	result.Error, result.Receipt = r.verdict(c)
	for _, texts := range [][]string{{r.lostReplyNote(s, c, o), standing}, o.notes, {result.Error, result.Receipt}} {
		for _, text := range texts {
			if text != "" {
				result.Output = append(result.Output, textItem(text))
			}
		}
	}
	return result
}

// Result is what [Session.Run] returns for the cell, which has ended.
func (r Record) Result() Result {
	result := Result{Success: r.Status == Completed, Status: r.Status, CellID: r.ID, Session: r.Session, Error: r.Error, Receipt: r.Receipt}
	result.Output = []Item{textItem(render.Header(r.Status, r.ID, r.Ended.Sub(r.Started)))}
	for _, record := range r.Records {
		if record.Kind == journal.Output {
			result.Output = append(result.Output, itemOf(*record.Item))
		}
	}
	for _, text := range []string{r.Error, r.Receipt} {
		if text != "" {
			result.Output = append(result.Output, textItem(text))
		}
	}
	return result
}

// verdict returns the error of a cell that failed, and the receipt of one that failed or was terminated.
func (r *Runtime) verdict(c *journal.Cell) (scriptError, receipt string) {
	if c.End.Status == Failed {
		scriptError = "Script error:\n" + render.Error(c.End, c.Start.Source, "line")
	}
	if c.End.Status == Failed || c.End.Status == Terminated {
		receipt = render.Receipt(c, !r.opts.NoBuiltins)
	}
	return scriptError, receipt
}
