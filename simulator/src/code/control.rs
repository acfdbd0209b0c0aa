//! Calls, barriers and the operations of a warp.

use super::builder::{Builder, SINK, Symbol, ZERO};
use super::modifiers::Modifiers;
use super::{Access, Barrier, Call, FRAME, Op, Space, Span, Warp, WarpKind};
use crate::ptx::{Operand, Variable};

impl Builder<'_> {
    pub(super) fn control(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'_>],
    ) -> Option<()> {
        modifiers.has("uni");
        modifiers.ty();
        let op = match (name, operands) {
            ("ret", []) => Op::Return,
            ("exit", []) => Op::Exit,
            ("trap", []) => Op::Trap,
            ("nanosleep", [time]) => Op::Sleep { nanoseconds: self.source(time)? },
            ("brx", [index, Operand::Name(table, 0)]) if modifiers.has("idx") => {
                Op::Switch { index: self.source(index)?, labels: self.table(table)? }
            }
            ("call", [Operand::List(results), rest @ ..]) => return self.call(results, rest),
            ("call", _) => return self.call(&[], operands),
            ("activemask", [to]) => {
                // Nothing promises that any other lane runs in step with this one.
                let own = self.special_register("%lanemask_eq")?;
                self.compute(self.target(to)?, |a, _, _| a, &[own]);
                return Some(());
            }
            ("griddepcontrol", []) if modifiers.has("wait") => {
                // Launches never overlap here, so there is nothing to wait for.
                self.function.waits_first |= self.function.ops.is_empty();
                return (self.module.capability()? >= 90).then_some(());
            }
            ("bar", [_]) if modifiers.has("warp") => self.warp(name, modifiers, operands)?,
            ("bar" | "barrier", _) => {
                let aligned = modifiers.has("aligned") || name == "bar";
                let count = match operands {
                    [Operand::Number(0)] if modifiers.has("sync") => None,
                    [to, Operand::Number(0), vote] if modifiers.has("red") => {
                        modifiers.one_of(&["popc"])?;
                        Some((self.target(to)?, self.source(vote)?))
                    }
                    _ => return None,
                };
                Op::Barrier(Barrier { aligned, count })
            }
            _ => self.warp(name, modifiers, operands)?,
        };
        self.push(op);
        Some(())
    }

    fn warp(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'_>],
    ) -> Option<Op> {
        modifiers.one_of(&["sync"])?;
        let (kind, count) = match (name, modifiers.take(Some)) {
            ("bar", None) => (WarpKind::Sync, 1),
            ("shfl", Some("idx")) => (WarpKind::ShuffleIndex, 5),
            ("shfl", Some("up")) => (WarpKind::ShuffleUp, 5),
            ("shfl", Some("down")) => (WarpKind::ShuffleDown, 5),
            ("shfl", Some("bfly")) => (WarpKind::ShuffleXor, 5),
            ("vote", Some("ballot")) => (WarpKind::Ballot, 3),
            ("vote", Some("any")) => (WarpKind::Any, 3),
            ("vote", Some("all")) => (WarpKind::All, 3),
            ("match", Some("any")) => (WarpKind::MatchAny, 3),
            _ => return None,
        };
        let (mask, rest) = operands.split_last().filter(|_| operands.len() == count)?;
        let mut warp = Warp { kind, mask: self.source(mask)?, to: [SINK; 2], from: [ZERO; 3] };
        if let Some((to, from)) = rest.split_first() {
            warp.to = match to {
                Operand::Pair(value, in_range) => [self.register(value)?, self.register(in_range)?],
                to => [self.target(to)?, SINK],
            };
            for (register, operand) in warp.from.iter_mut().zip(from) {
                *register = self.source(operand)?;
            }
        }
        Some(Op::Warp(Box::new(warp)))
    }

    fn call(&mut self, results: &[Operand<'_>], operands: &[Operand<'_>]) -> Option<()> {
        let (name, arguments) = match operands {
            [Operand::Name(name, 0)] => (*name, &[][..]),
            [Operand::Name(name, 0), Operand::List(arguments)] => (*name, &arguments[..]),
            _ => return None,
        };
        let (results, arguments) = (self.spans(results)?, self.spans(arguments)?);
        let in_frame = |span: &Span| Access {
            space: Space::Local,
            address: FRAME,
            offset: span.offset as i32,
            bytes: 8,
            align: 8,
            read_only: false,
        };
        let value = self.temporary();
        match (self.symbol(name), name, &results[..], &arguments[..]) {
            (Some(Symbol::Function(callee)), ..) => {
                let function = &self.module.functions[callee];
                let agree = |spans: &[Span], variables: &[Variable<'_>]| {
                    spans.iter().map(|span| span.len).eq(variables.iter().map(Variable::bytes))
                };
                (agree(&results, &function.results) && agree(&arguments, &function.parameters))
                    .then_some(())?;
                let result = results.first().copied().unwrap_or_default();
                self.push(Op::Call(Box::new(Call { callee, arguments, result })));
            }
            (None, "malloc", [result], [bytes]) => {
                self.push(Op::Load { to: value, signed: false, at: in_frame(bytes) });
                self.push(Op::Malloc { to: value, bytes: value });
                self.push(Op::Store { from: value, at: in_frame(result) });
            }
            (None, "free", [], [address]) => {
                self.push(Op::Load { to: value, signed: false, at: in_frame(address) });
                self.push(Op::Free { address: value });
            }
            _ => return None,
        }
        Some(())
    }

    /// The places of a call's `.param` variables.
    fn spans(&self, operands: &[Operand<'_>]) -> Option<Vec<Span>> {
        let span = |operand: &Operand<'_>| match operand {
            Operand::Name(name, 0) => match self.symbol(name)? {
                Symbol::InFrame(Space::Parameter, span) => Some(span),
                _ => None,
            },
            _ => None,
        };
        operands.iter().map(span).collect()
    }
}
