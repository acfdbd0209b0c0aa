//! Graphs of kernels. A launch runs the nodes in any order that their edges allow.

use super::module::{Description, may_start_early};
use super::{Answer, Handle, Out, State, export, known, misuse, require, state};
use crate::random::Random;
use crate::run::Launch;
use crate::settings::SETTINGS;

#[derive(Clone, Default)]
pub struct Graph {
    is_instance: bool,
    /// In the order of their handles.
    nodes: Vec<Node>,
}

#[derive(Clone)]
struct Node {
    handle: Handle,
    launch: Launch,
    /// The positions of the nodes that come first.
    after: Vec<usize>,
}

impl Graph {
    fn position(&self, node: Handle) -> Answer<usize> {
        let found = self.nodes.binary_search_by_key(&node, |node| node.handle);
        found.or_else(|_| misuse("the node is not in the graph"))
    }

    /// Each node starts a random time after the last that it waits for.
    fn order(&self, random: &mut Random) -> Vec<Launch> {
        let mut starts: Vec<(usize, &Launch)> = Vec::new();
        for node in &self.nodes {
            let ready = node.after.iter().map(|&before| starts[before].0).max().unwrap_or(0);
            starts.push((ready + 1 + random.below(100), &node.launch));
        }
        starts.sort_by_key(|&(start, _)| start);
        starts.into_iter().map(|(_, launch)| launch.clone()).collect()
    }
}

impl State {
    fn graph(&mut self, handle: Handle, is_instance: bool) -> Answer<&mut Graph> {
        let graph = known(&mut self.graphs, handle)?;
        require(graph.is_instance == is_instance, "a graph and its instance are confused")?;
        Ok(graph)
    }

    fn add_graph(&mut self, graph: Graph) -> Handle {
        let handle = self.handle();
        self.graphs.insert(handle, graph);
        handle
    }

    fn destroy_graph(&mut self, handle: Handle, is_instance: bool) -> Answer {
        self.graph(handle, is_instance)?;
        self.graphs.remove(&handle);
        Ok(())
    }
}

export! {
    fn cuGraphCreate(graph: Out<Handle>, _flags: u32) {
        graph.set(state().add_graph(Graph::default()))
    }

    fn cuGraphAddKernelNode_v2(
        node: Out<Handle>, graph: Handle, after: *const Handle, count: usize, description: &Description,
    ) {
        let mut state = state();
        // SAFETY: the caller passes the kernel's parameters.
        let (launch, handle) = (unsafe { state.launch(description) }?, state.handle());
        let graph = state.graph(graph, false)?;
        // SAFETY: the caller passes `count` nodes.
        let after = (0..count).map(|index| graph.position(unsafe { *after.add(index) }));
        let after = after.collect::<Answer<_>>()?;
        graph.nodes.push(Node { handle, launch, after });
        node.set(handle)
    }

    fn cuGraphAddDependencies_v2(graph: Handle, from: &Handle, to: &Handle, edge: &[u8; 8], count: usize) {
        require(count == 1 && *edge == [1, 0, 1, 0, 0, 0, 0, 0], "only one early edge is simulated")?;
        let mut state = state();
        let graph = state.graph(graph, false)?;
        let (from, to) = (graph.position(*from)?, graph.position(*to)?);
        require(from < to, "an edge to an older node is not simulated")?;
        graph.nodes[to].after.push(from);
        may_start_early(&graph.nodes[to].launch)
    }

    fn cuGraphInstantiateWithFlags(instance: Out<Handle>, graph: Handle, _flags: u64) {
        let mut state = state();
        state.current()?;
        let graph = Graph { is_instance: true, ..state.graph(graph, false)?.clone() };
        instance.set(state.add_graph(graph))
    }

    fn cuGraphExecKernelNodeSetParams_v2(instance: Handle, node: Handle, description: &Description) {
        let mut state = state();
        // SAFETY: the caller passes the kernel's parameters.
        let launch = unsafe { state.launch(description) }?;
        let graph = state.graph(instance, true)?;
        let position = graph.position(node)?;
        graph.nodes[position].launch = launch;
        Ok(())
    }

    fn cuGraphLaunch(instance: Handle, stream: Handle) {
        let mut state = state();
        let (stream, _) = state.stream(stream)?;
        let random = &mut Random(SETTINGS.seed ^ state.streams[&stream].enqueued);
        let launches = state.graph(instance, true)?.order(random);
        launches.into_iter().try_for_each(|launch| state.enqueue_launch(stream, launch))?;
        super::work::wait_for_room(state, stream)
    }

    fn cuGraphExecDestroy(instance: Handle) {
        state().destroy_graph(instance, true)
    }

    fn cuGraphDestroy(graph: Handle) {
        state().destroy_graph(graph, false)
    }
}
