"""What particular algorithms add to `explain`: each module has one subclass of `Aside`."""
