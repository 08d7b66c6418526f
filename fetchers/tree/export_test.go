package tree

// SetPageSize lets a test fill many pages with few objects.
func (c *Client) SetPageSize(n int) { c.pageSize = n }
