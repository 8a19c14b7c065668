"""The game itself: what an agent knows, sees and may do, for one episode or a batch of them."""
