"""What plugs into the widget of `show`: each module here defines one `Feature`."""
