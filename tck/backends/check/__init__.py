"""`tck backend check`: does a testbed keep its promises, and serve the canonical flags?"""
