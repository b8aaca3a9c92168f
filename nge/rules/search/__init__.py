"""Finds rules that fit some true steps.

From the top down: `programs` puts the parts together, and `ordering` finds the order of the hints.
`one_rule` learns from a rule's own mistakes, and `cases` builds its list of cases. `formulas`
proposes a case's value, and `guards` finds where that is right. `vocabulary`, `facts` and
`aggregates` list the terms that they all choose from.
"""
