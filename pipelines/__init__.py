"""The recipes that ship with uhdn, installed as `uhdn.pipelines`."""
